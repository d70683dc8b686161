/** Lists whose choice takes effect without a form. */

import { attempt } from "./actions.js";
import { el } from "./dom.js";

/**
 * Run `apply` when an option is chosen on purpose: picked with a pointer, or reached by keys and then confirmed with
 * Enter or the Apply button that appears. Escape, leaving the list, or a failure shows the former option again.
 * @param {HTMLSelectElement} select
 * @param {(value: string) => Promise<unknown> | unknown} apply
 */
export function onChosen(select, apply) {
  const button = el("button", { type: "button", className: "small primary apply", onclick: choose }, "Apply");
  /** The option to go back to while another is shown but not applied. @type {string | null} */
  let former = null;
  /** A touch screen's picker, like assistive technology, changes nothing but on purpose. @type {"keys" | "mouse" | ""} */
  let means = "";
  /** An open list reports the option under the arrow keys even when it is dismissed. Only a pick is followed by a click. */
  let awaitsClick = false;

  function remember() {
    awaitsClick = false;
    if (!button.isConnected) former = select.value;
  }

  function withdraw() {
    awaitsClick = false;
    if (document.activeElement === button) select.focus();
    button.remove();
  }

  function restore() {
    if (former !== null) select.value = former;
    withdraw();
  }

  function choose() {
    const [chosen, before] = [select.value, former];
    former = chosen;
    withdraw();
    attempt(async () => {
      try {
        await apply(chosen);
      } catch (error) {
        if (before !== null && select.value === chosen) select.value = former = before;
        throw error;
      }
    });
  }

  select.addEventListener("pointerdown", ({ pointerType }) => {
    remember();
    means = pointerType === "touch" ? "" : "mouse";
  });
  select.addEventListener("click", () => awaitsClick && choose());
  select.addEventListener("keyup", ({ key }) => key === "Escape" && awaitsClick && restore());
  select.addEventListener("keydown", (event) => {
    remember();
    means = "keys";
    if (!button.isConnected || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Enter") choose();
    else restore();
  });
  select.addEventListener("change", () => {
    if (!means) return choose();
    if (select.value === former) return withdraw();
    select.after(button);
    awaitsClick = means === "mouse";
  });
  // Safari gives a clicked button no focus, which would look like leaving the list.
  button.addEventListener("pointerdown", (event) => event.preventDefault());
  for (const each of /** @type {HTMLElement[]} */ ([select, button])) {
    each.addEventListener("blur", ({ relatedTarget }) => {
      if (relatedTarget === select || relatedTarget === button) return;
      means = "";
      if (button.isConnected) restore();
    });
  }
  return select;
}
