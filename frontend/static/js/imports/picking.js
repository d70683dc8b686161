/** Turning what was dropped or chosen into files with their paths. */

/** @typedef {{ path: string, file: File }} Picked */

/** @param {FileList} files @returns {Picked[]} */
export function chosenFiles(files) {
  return [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
}

/** @param {DataTransfer} transfer @returns {Promise<Picked[]>} */
export async function droppedFiles(transfer) {
  // The items can be read only until the drop's handler first waits.
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter((entry) => entry !== null);
  return entries.length ? (await Promise.all(entries.map(filesUnder))).flat() : chosenFiles(transfer.files);
}

/** @param {FileSystemEntry} entry @returns {Promise<Picked[]>} */
async function filesUnder(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject));
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const found = [];
  // A folder is listed a hundred entries at a time.
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!entries.length) return found.flat();
    found.push(...(await Promise.all(entries.map(filesUnder))));
  }
}
