/** Logging in changes the CSRF token, so a form that was open in another tab takes the new one as it is sent. */

import { csrfToken } from "../lib/api.js";

document.addEventListener("submit", (event) => {
  const field = /** @type {HTMLFormElement} */ (event.target).elements.namedItem("csrfmiddlewaretoken");
  if (field instanceof HTMLInputElement) field.value = csrfToken() || field.value;
});
