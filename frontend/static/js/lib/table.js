import { el } from "./dom.js";

/** A row of plain cells. @param {...import("./dom.js").Child} cells */
export function tableRow(...cells) {
  return el("tr", {}, ...cells.map((cell) => el("td", {}, cell)));
}
