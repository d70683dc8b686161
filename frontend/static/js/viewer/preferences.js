/** What a reader has chosen for one project, kept in this browser. */

/**
 * @typedef {object} Chosen
 * @property {number} [sequence] The open one.
 * @property {boolean} [sideBySide]
 * @property {import("./core/windows.js").GreyWindow} [window] What CT opens in.
 * @property {{lowest: number, highest: number, tolerance: number}} [limits] In HU. Other units differ from scan to scan.
 */

export class Preferences {
  /** @param {import("./types.js").Start} start */
  constructor({ owner, scan }) {
    this.key = `contourloop-project-${owner}-${scan.project.id}`;
  }

  /** @returns {Chosen} */
  read() {
    return JSON.parse(localStorage.getItem(this.key) ?? "{}");
  }

  /** @param {Chosen} changes */
  write(changes) {
    localStorage.setItem(this.key, JSON.stringify({ ...this.read(), ...changes }));
  }
}
