/** Showing a link or token that the server will not show again. Needs `accounts/secret.html` on the page. */

import { toast } from "../lib/actions.js";
import { byId } from "../lib/dom.js";

/** @param {string} advice @param {string} secret */
export function showSecret(advice, secret) {
  const field = byId("secret-value", HTMLInputElement);
  byId("secret").hidden = false;
  byId("secret-advice").textContent = advice;
  field.value = secret;
  field.select();
  // Browsers offer the clipboard only over HTTPS and on localhost; elsewhere the text is selected, ready for Ctrl+C.
  byId("secret-copy").hidden = !isSecureContext;
  byId("secret-copy").onclick = () => navigator.clipboard.writeText(secret).then(() => toast("Copied."));
}
