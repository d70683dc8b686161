/** The saves that the server has not answered yet, kept in IndexedDB so that they outlive the page. */

/** @typedef {import("../core/outbox.js").Save} Save */

const SAVES = "saves";

/** @template Result @param {IDBRequest<Result>} request @returns {Promise<Result>} */
function outcome(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

export class Unsent {
  /** @param {string} owner */
  constructor(owner) {
    const opening = indexedDB.open(`contourloop-unsent-${owner}`);
    opening.onupgradeneeded = () => {
      opening.result.createObjectStore(SAVES, { autoIncrement: true }).createIndex("request", "body.request_id");
    };
    this.database = outcome(opening);
  }

  async #store() {
    return (await this.database).transaction(SAVES, "readwrite").objectStore(SAVES);
  }

  /** Oldest first. @returns {Promise<Save[]>} */
  async all() {
    return outcome((await this.#store()).getAll());
  }

  /** Resolves once it is committed. @param {Save} save */
  async add(save) {
    const store = await this.#store();
    store.add(save);
    return new Promise((resolve, reject) => Object.assign(store.transaction, { oncomplete: resolve, onabort: reject }));
  }

  /** @param {Save} save */
  async remove(save) {
    const store = await this.#store();
    const key = await outcome(store.index("request").getKey(save.body.request_id));
    if (key !== undefined) await outcome(store.delete(key));
  }
}
