/** The dashboard's cards for each main layer: when to stop, and what the engine has learned. */

import { attempt, onClick, onSubmit, toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { badge, byId, el, fill, projectApi } from "../lib/dom.js";
import { watchJobs } from "../lib/jobs.js";
import { drawBics, networkPicture } from "./network.js";

/** @typedef {{name: "errors" | "findings", nodes: import("./network.js").TreeNode[], bics: import("./network.js").Bic[]}} Network */

const URL = `${projectApi()}learning/`;
const TITLES = { errors: "Where proposals are wrong", findings: "Findings" };
/** @type {Record<string, Parameters<typeof badge>>} */
const STANDINGS = {
  unmeasured: ["not measured"],
  improving: ["under way", "active"],
  levelled_off: ["levelled off", "warning"],
  reached: ["target reached", "good"],
};

/** @param {string} template @param {string} container */
function addCard(template, container) {
  const card = /** @type {HTMLElement} */ (byId(template, HTMLTemplateElement).content.children[0].cloneNode(true));
  return byId(container).appendChild(card);
}

/** One layer's two cards. */
class LayerCards {
  /** @type {ResizeObserver | undefined} */
  resizing;

  /** @param {string} layer @param {boolean} named Whether there are other layers to tell it from. */
  constructor(layer, named) {
    this.query = `?layer=${encodeURIComponent(layer)}`;
    this.cards = [addCard("target-card", "targets"), addCard("engine-card", "engines")];
    if (named) for (const card of this.cards) card.querySelector(".title")?.append(`: ${layer}`);
    this.form = this.cards[0].querySelector("form");
    if (!this.form) return;
    onSubmit(this.form, (values) => this.ask("PATCH", "", values));
    onClick(this.part(".accept"), async () => {
      await this.ask("POST", "accept/");
      toast(named ? "Accepted. Iterations leave this layer alone, and stop once every layer is accepted." : "Accepted. Iterations no longer start by themselves.");
    });
    onClick(this.part(".another"), async () => {
      await this.ask("POST", "another-round/");
      toast("An iteration has started.");
    });
  }

  /** @param {string} selector @returns {any} */
  part(selector) {
    return this.cards[0].querySelector(selector) ?? this.cards[1].querySelector(selector);
  }

  /** @param {"GET" | "PATCH" | "POST"} method @param {string} [path] @param {object} [body] */
  async ask(method, path = "", body) {
    this.show(await api(method, `${URL}${path}${this.query}`, body));
  }

  /** @param {{policy: {target_dice: number | null}, ranking: string, target: any, networks: Network[]}} learning */
  show({ policy, ranking, target, networks }) {
    const accepted = target.accepted_by && `It was accepted by ${target.accepted_by}.`;
    fill(this.part(".standing"), accepted ? badge("accepted", "good") : badge(...STANDINGS[target.standing]));
    fill(this.part(".summary"), target.summary, " ", accepted);
    fill(this.part(".ranking"), ranking);
    this.showNetworks(networks);
    if (!this.form) return;
    const input = this.part("input");
    if (document.activeElement !== input) input.value = String(policy.target_dice ?? "");
    this.part(".accept").hidden = target.iteration === null || Boolean(accepted);
    this.part(".accept").classList.toggle("primary", ["reached", "levelled_off"].includes(target.standing));
  }

  /** @param {Network[]} networks */
  showNetworks(networks) {
    const charts = networks.map(() => el("div"));
    const sections = networks.map(({ name, nodes }, index) => {
      const download = el("a", { href: `${URL}networks/${name}/${this.query}` }, "Download (BIF)");
      const heading = el("div", { className: "row spread" }, el("h3", {}, TITLES[name]), download);
      return el("div", { className: "columns" }, el("div", { className: "stack" }, heading, networkPicture(nodes)), charts[index]);
    });
    fill(this.part(".networks"), ...sections);
    this.part(".networks-legend").hidden = networks.length === 0;
    // The dashboard may still be hidden, and a chart needs its width.
    this.resizing?.disconnect();
    this.resizing = new ResizeObserver(() => requestAnimationFrame(() => networks.forEach(({ bics }, index) => drawBics(charts[index], bics))));
    this.resizing.observe(this.part(".networks"));
  }
}

attempt(async () => {
  const first = await api("GET", URL);
  const all = /** @type {string[]} */ (first.layers).map((layer) => new LayerCards(layer, first.layers.length > 1));
  /** @param {LayerCards[]} some */
  const refresh = (some) => attempt(() => Promise.all(some.map((cards) => cards.ask("GET"))));
  all[0].show(first);
  refresh(all.slice(1));
  watchJobs(el("div"), { onChange: () => refresh(all) });
});
