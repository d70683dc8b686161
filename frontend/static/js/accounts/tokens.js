/** A user's API tokens. */

import { attempt, onClick, onSubmit } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { byId, el, fill } from "../lib/dom.js";
import { tableRow } from "../lib/table.js";
import { when } from "../lib/wording.js";
import { showSecret } from "./secret.js";

/** @param {{start: string, created: string, expiry: string}} token */
function tokenRow(token) {
  const revoke = onClick(el("button", { className: "small danger" }, "Revoke"), async () => {
    await api("DELETE", `/api/tokens/${token.start}/`);
    byId("secret").hidden = true;
    await refresh();
  });
  const cells = [el("code", {}, token.start.slice(0, 8)), when(token.created), when(token.expiry), revoke];
  return tableRow(...cells);
}

async function refresh() {
  const tokens = await api("GET", "/api/tokens/");
  fill(byId("tokens"), ...tokens.map(tokenRow));
  byId("token-table").hidden = tokens.length === 0;
}

onSubmit(byId("new-token", HTMLFormElement), async (values) => {
  const { token } = await api("POST", "/api/tokens/", values);
  showSecret("Copy the token now; it is not shown again.", token);
  await refresh();
});
attempt(refresh);
