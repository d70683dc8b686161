/** Choosing each layer's model. */

import { toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { onChosen } from "../lib/choosing.js";
import { byId, el, fill, projectApi } from "../lib/dom.js";

/**
 * @typedef {object} Choices
 * @property {Record<string, string>} chosen
 * @property {Record<string, string[]>} offered
 * @property {Record<string, string>} descriptions
 */

const url = () => `${projectApi()}models/choices/`;

/** @returns {Promise<Choices>} */
export const loadChoices = () => api("GET", url());

/** @param {Choices} choices @param {(() => Promise<void>) | null} onChange Null for those who may only look. */
export function showChoices({ chosen, offered, descriptions }, onChange) {
  const fields = Object.entries(offered).map(([layer, names]) => {
    const options = names.map((name) => el("option", { value: name, selected: name === chosen[layer] }, descriptions[name]));
    const select = el("select", { disabled: !onChange }, ...options);
    onChosen(select, async (name) => {
      await api("PUT", url(), { chosen: { [layer]: name } }).finally(onChange);
      toast(`Saved the model for ${layer}.`);
    });
    return el("label", { className: "field" }, `Model for ${layer}`, select);
  });
  fill(byId("choices"), ...fields);
}
