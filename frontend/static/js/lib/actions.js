/** Running what a user asks for, and telling them how it went. */

import { el, byId } from "./dom.js";

/** @param {string} text @param {"" | "warning" | "error"} [tone] */
export function toast(text, tone = "") {
  const message = el("div", { className: `message ${tone}` }, text);
  // A modal dialog covers the rest of the page, so a message about its form goes inside it.
  const parent = document.querySelector("dialog:modal") ?? byId("toasts");
  for (const earlier of parent.querySelectorAll(":scope > .message")) if (earlier.isEqualNode(message)) earlier.remove();
  parent.append(message);
  setTimeout(() => message.remove(), tone ? 8000 : 3500);
}

/**
 * Run `action`, showing any failure. The control is disabled meanwhile, so that it cannot be run twice.
 * @param {() => Promise<unknown>} action
 * @param {HTMLButtonElement | null} [control]
 */
export async function attempt(action, control = null) {
  if (control) control.disabled = true;
  try {
    await action();
  } catch (error) {
    toast(/** @type {Error} */ (error).message, "error");
  } finally {
    if (control) control.disabled = false;
  }
}

/** @param {HTMLButtonElement} button @param {() => Promise<unknown>} action */
export function onClick(button, action) {
  button.addEventListener("click", () => attempt(action, button));
  return button;
}

/**
 * Hand a form's named fields to `action`: checkboxes as booleans, number fields as numbers, the rest as text.
 * @param {HTMLFormElement} form
 * @param {(values: Record<string, any>) => Promise<unknown>} action
 */
export function onSubmit(form, action) {
  // Until now the browser would have sent the form itself, and lost what was typed.
  form.querySelector("[data-awaits-script]")?.removeAttribute("disabled");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    /** @type {Record<string, unknown>} */
    const values = Object.fromEntries(new FormData(form));
    for (const input of form.querySelectorAll("input")) {
      if (input.name && input.type === "checkbox") values[input.name] = input.checked;
      if (input.name && input.type === "number") values[input.name] = input.value ? input.valueAsNumber : null;
    }
    attempt(() => action(values), /** @type {HTMLButtonElement | null} */ (event.submitter));
  });
}
