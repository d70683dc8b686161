/** The dialog in which a lead makes one change to the layers or labels, having been told what it will do. */

import { attempt, onSubmit } from "../lib/actions.js";
import { byId, el, fill } from "../lib/dom.js";

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string} action What its button says.
 * @property {import("../lib/dom.js").Child[]} [fields] Without any, the consequences are shown at once.
 * @property {(dryRun: boolean) => Promise<{consequences: string[]}>} send
 */

const dialog = byId("change", HTMLDialogElement);
const button = byId("change-submit", HTMLButtonElement);
/** @type {Question} */
let question;
// Counts the edits, so that consequences are only ever confirmed for the fields as they stand.
let edits = 0;
let explainedAt = -1;

function edited() {
  edits += 1;
  fill(byId("change-consequences"));
  fill(button, question.action);
}

/** Returns whether the change needs confirming. */
async function explain() {
  const asked = edits;
  const { consequences } = await question.send(true);
  if (asked !== edits) return true;
  explainedAt = asked;
  fill(byId("change-consequences"), ...consequences.map((text) => el("p", { className: "message warning" }, text)));
  if (consequences.length > 0 && question.fields) fill(button, "Confirm");
  return consequences.length > 0;
}

/** @param {Question} asked */
export function ask(asked) {
  question = asked;
  edited();
  fill(byId("change-title"), asked.title);
  fill(byId("change-fields"), ...(asked.fields ?? []));
  for (const message of dialog.querySelectorAll(":scope > .message")) message.remove();
  dialog.showModal();
  byId("change-fields").querySelector(/** @type {"input"} */ ("input[type=text]"))?.focus();
  if (!asked.fields) attempt(explain, button);
}

export const closeDialog = () => dialog.close();

byId("change-fields").addEventListener("input", edited);
byId("change-cancel").addEventListener("click", closeDialog);
onSubmit(byId("change-form", HTMLFormElement), async () => {
  if (explainedAt === edits || !(await explain())) await question.send(false);
});
