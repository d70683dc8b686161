/** The administrators' list of everyone with an account. */

import { attempt, onClick } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { byId, el, fill } from "../lib/dom.js";
import { tableRow } from "../lib/table.js";
import { when } from "../lib/wording.js";
import { showSecret } from "./secret.js";

/** @typedef {{id: number, username: string, last_login: string | null, is_active: boolean, is_superuser: boolean}} Person */

/**
 * @param {Person} person @param {"is_active" | "is_superuser"} field @param {string} meaning
 * @param {{on?: string, off?: string}} questions What to ask first, since one key or click would otherwise do it.
 */
function toggle(person, field, meaning, questions) {
  const box = el("input", { type: "checkbox", checked: person[field], ariaLabel: `${person.username} is ${meaning}` });
  const question = person[field] ? questions.off : questions.on;
  box.onclick = () => !question || confirm(question);
  box.onchange = () => attempt(() => api("PATCH", `/api/accounts/${person.id}/`, { [field]: box.checked }).finally(refresh));
  return box;
}

/** @param {Person} person */
function personRow(person) {
  const reset = onClick(el("button", { className: "small" }, "Password reset link"), async () => {
    const { link } = await api("POST", `/api/accounts/${person.id}/password-reset/`);
    showSecret(`Give this link to ${person.username}. It works once, within three days.`, link);
  });
  const cells = [
    person.username,
    person.last_login ? when(person.last_login) : "Never",
    toggle(person, "is_active", "active", { off: `Deactivate ${person.username}? Their sessions, tokens and invitations end for good.` }),
    toggle(person, "is_superuser", "an administrator", { on: `Make ${person.username} an administrator, and so a lead of every project?` }),
    person.is_active && reset,
  ];
  return tableRow(...cells);
}

async function refresh() {
  fill(byId("people"), ...(await api("GET", "/api/accounts/")).map(personRow));
}

attempt(refresh);
