/** A long list, fetched a page at a time. Its filters and page live in the address, so Back returns to them. */

import { attempt } from "./actions.js";
import { api, ApiError } from "./api.js";
import { byId } from "./dom.js";

const PAGE_SIZE = 50;
const TYPING_PAUSE_MS = 200;

/** Needs the controls of `pager.html` on the page. */
export class PagedList {
  /**
   * @param {string} url
   * @param {HTMLFormElement} filters Its named fields become the query.
   * @param {(rows: any[]) => void} show
   */
  constructor(url, filters, show) {
    this.url = url;
    this.filters = filters;
    this.show = show;
    this.requests = 0;
    const query = new URLSearchParams(location.search);
    this.page = Number(query.get("page")) || 1;
    for (const [name, value] of query) {
      const field = filters.elements.namedItem(name);
      if (field && "value" in field) field.value = value;
    }
    let timer = 0;
    filters.addEventListener("submit", (event) => event.preventDefault());
    filters.addEventListener("input", () => {
      clearTimeout(timer);
      timer = setTimeout(() => this.turnTo(1), TYPING_PAUSE_MS);
    });
    byId("pager-previous").addEventListener("click", () => this.turnTo(this.page - 1));
    byId("pager-next").addEventListener("click", () => this.turnTo(this.page + 1));
  }

  /** @param {number} page */
  turnTo(page) {
    this.page = page;
    return this.refresh();
  }

  refresh() {
    return attempt(() => this.load());
  }

  /** @returns {Promise<void>} */
  async load() {
    const query = new URLSearchParams();
    for (const [name, value] of new FormData(this.filters)) if (value) query.set(name, String(value));
    if (this.page > 1) query.set("page", String(this.page));
    history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
    const request = ++this.requests;
    const found = await api("GET", `${this.url}?${query}`).catch((error) => {
      if (error instanceof ApiError && error.status === 404 && this.page > 1) return null;
      throw error;
    });
    if (request !== this.requests) return;
    if (!found) return this.turnTo(1); // The list has shrunk, and this page is gone.
    this.show(found.results);
    const before = (this.page - 1) * PAGE_SIZE;
    byId("pager").hidden = found.count <= PAGE_SIZE;
    byId("pager-range").textContent = `${before + 1}–${before + found.results.length} of ${found.count.toLocaleString()}`;
    byId("pager-previous", HTMLButtonElement).disabled = !found.previous;
    byId("pager-next", HTMLButtonElement).disabled = !found.next;
  }
}
