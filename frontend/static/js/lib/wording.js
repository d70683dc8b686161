/** How every page writes counts, sizes and times. */

/** "1 slice", "1,200 slices". @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} bytes */
export function size(bytes) {
  const [unit, amount] = bytes < 1e9 ? ["megabyte", bytes / 1e6] : ["gigabyte", bytes / 1e9];
  return amount.toLocaleString("en", { style: "unit", unit, maximumFractionDigits: amount < 1 ? 2 : amount < 100 ? 1 : 0 });
}

/** @param {string} timestamp */
export function when(timestamp) {
  return new Date(timestamp).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}
