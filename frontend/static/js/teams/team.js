/** A project's members and invitations. */

import { showSecret } from "../accounts/secret.js";
import { attempt, onClick, onSubmit, toast } from "../lib/actions.js";
import { api } from "../lib/api.js";
import { onChosen } from "../lib/choosing.js";
import { byId, el, fill, projectApi } from "../lib/dom.js";
import { tableRow } from "../lib/table.js";
import { when } from "../lib/wording.js";

const ROLES = ["Reader", "Reviewer", "Lead"];

/** @param {{user: number, username: string, role: number, last_login: string | null}} member */
function memberRow(member) {
  const url = `${projectApi()}members/${member.user}/`;
  const options = ROLES.map((name, index) => el("option", { value: String(index + 1), selected: index + 1 === member.role }, name));
  const role = el("select", { ariaLabel: `Role of ${member.username}` }, ...options);
  onChosen(role, async (value) => {
    await api("PUT", url, { role: Number(value) }).finally(refresh);
    toast(`${member.username} is now a ${ROLES[Number(value) - 1].toLowerCase()}.`);
  });
  const remove = onClick(el("button", { className: "small danger" }, "Remove"), async () => {
    if (!confirm(`Remove ${member.username} from the project? Their readings stay.`)) return;
    await api("DELETE", url);
    await refresh();
  });
  return tableRow(member.username, role, member.last_login ? when(member.last_login) : "Never", remove);
}

/** @param {{id: number, invitee: string, role: number, expires_at: string}} invitation */
function invitationRow(invitation) {
  const withdraw = onClick(el("button", { className: "small danger" }, "Withdraw"), async () => {
    await api("DELETE", `${projectApi()}invitations/${invitation.id}/`);
    byId("secret").hidden = true;
    await refresh();
  });
  return tableRow(invitation.invitee || "Unnamed", ROLES[invitation.role - 1], when(invitation.expires_at), withdraw);
}

async function refresh() {
  const [members, invitations] = await Promise.all(["members/", "invitations/"].map((path) => api("GET", projectApi() + path)));
  fill(byId("members"), ...members.map(memberRow));
  fill(byId("invitations"), ...invitations.map(invitationRow));
  byId("invitation-table").hidden = invitations.length === 0;
}

onSubmit(byId("invite", HTMLFormElement), async ({ invitee, role }) => {
  const { link } = await api("POST", `${projectApi()}invitations/`, { invitee, role: Number(role) });
  showSecret(`Send this link to ${invitee || "one person"}. It works once, within a week, and is not shown again.`, link);
  byId("local-link").hidden = !["127.0.0.1", "[::1]", "localhost"].includes(new URL(link).hostname);
  await refresh();
});
attempt(refresh);
