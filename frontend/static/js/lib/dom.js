/** Building and finding elements. Text always goes in as text, never as markup. */

/** @typedef {Node | string | number | null | undefined | false} Child */

/**
 * Make an element. `properties` are DOM properties (`className`, `onclick`, `ariaLabel`, ...).
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  fill(element, ...children);
  return element;
}

/**
 * Replace an element's children, leaving out the absent ones.
 * @param {Element} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  const present = children.filter((child) => child !== null && child !== undefined && child !== false);
  element.replaceChildren(...present.map((child) => (child instanceof Node ? child : String(child))));
}

/**
 * The element with this id, which must exist and be of this type.
 * @template {Element} [Type=HTMLElement]
 * @param {string} id
 * @param {new () => Type} [type]
 * @returns {Type}
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof (type ?? HTMLElement))) throw new Error(`The page has no suitable #${id}.`);
  return /** @type {Type} */ (/** @type {unknown} */ (element));
}

/** What a template's `json_script` holds. @param {string} id */
export function pageData(id) {
  return JSON.parse(byId(id).textContent ?? "");
}

/** @param {string} name Of a style sheet that the page did not load itself. */
export function addStyles(name) {
  document.head.append(el("link", { rel: "stylesheet", href: new URL(`../../css/${name}.css`, import.meta.url).href }));
}

/** @param {string} text @param {"" | "good" | "warning" | "bad" | "active"} [tone] */
export function badge(text, tone = "") {
  return el("span", { className: `badge ${tone}` }, text);
}

/** @param {string} color */
export function swatch(color) {
  const element = el("span", { className: "swatch" });
  element.style.background = color;
  return element;
}

/** The API address of the project that this page belongs to. */
export function projectApi() {
  return `/api/projects/${byId("project").dataset.id}/`;
}
