/** How the viewer names layers and readings. */

/** "lungs", "lungs and lymph nodes". @param {string[]} names */
export const listed = (names) => new Intl.ListFormat("en-GB").format(names.map((name) => name.replaceAll("_", " ")));

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {{mine: boolean, reader: string | null, source: string}} reading */
export function nameOf({ mine, reader, source }, startsSentence = false) {
  if (!mine && reader && source === "person") return `${reader}'s reading`;
  const name = mine ? "your reading" : `the ${source} mask`;
  return startsSentence ? capitalised(name) : name;
}
