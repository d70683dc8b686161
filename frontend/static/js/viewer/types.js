/** The shapes that the viewer shares with the server and with the modules that extend it. */

/** @typedef {import("./core/geometry.js").Point} Point */
/** @typedef {import("./pane.js").Pane} Pane */
/** @typedef {{value: number, name: string, color: string, role?: string}} Label */
/** @typedef {{name: string, labels: Label[]}} Layer */
/** @typedef {Layer & {id: number, recipe: string, within: string, auxiliary: boolean}} ProjectLayer */
/** @typedef {ProjectLayer & {main: boolean}} ShownLayer A scan is finished once its main layers are. */
/** @typedef {{id: number, name: string, is_truth: boolean, finished: boolean, inherited: boolean, unreviewed: number[]}} ReadingLayer */

/**
 * @typedef {object} Scan
 * @property {number} id
 * @property {string} name
 * @property {number[]} shape
 * @property {import("./core/geometry.js").Grid} grid
 * @property {{name: string, unit: string, slope: number, intercept: number, window: number[]}[]} sequences
 * @property {boolean} measured Whether the size of a voxel is known.
 * @property {boolean} held_out
 * @property {boolean} unassisted
 * @property {string} split
 * @property {string} exclusion_reason
 * @property {number[]} asked_slices
 * @property {number} opening_slice
 * @property {{id: number, layers: ProjectLayer[]} & Record<string, any>} project
 */

/**
 * @typedef {object} Reading
 * @property {number} id
 * @property {number} head
 * @property {string} status
 * @property {boolean} mine
 * @property {string | null} reader
 * @property {string} source
 * @property {string | null} edited_at
 * @property {string | null} [finished_at]
 * @property {ReadingLayer[]} layers
 * @property {number} layers_revision
 * @property {string} scan_status
 * @property {string[]} ai_layers
 * @property {number[]} seen
 * @property {number[]} to_revisit
 * @property {boolean} proposal_pending
 * @property {string} [proposal_delay]
 * @property {string[]} awaited_layers Those whose proposal the reader has neither had nor turned down.
 * @property {string[]} cautions
 * @property {number} work_seconds
 */

/**
 * What the page is opened with.
 * @typedef {object} Start
 * @property {Scan} scan
 * @property {Pick<Reading, "id" | "head" | "status" | "mine" | "reader" | "source" | "layers">[]} readings
 * @property {number | null} other_reading A reading to show as it is, instead of opening the user's own.
 * @property {number} slice
 * @property {boolean} is_reviewer
 * @property {number} layers_revision
 * @property {string} owner
 */

/**
 * A preview that waits for Enter or Esc.
 * @typedef {object} Offer
 * @property {string} text
 * @property {(accepted: boolean) => void} answer
 * @property {(text: string, slices: import("./core/difference.js").AnySlice[] | null, working?: boolean) => void} update
 * With null the slices stay. Accepting a preview that is still `working` waits for its last update.
 */

/** @typedef {{point: Point, pane: Pane, alt: boolean, shift: boolean}} At Where a pointer is. */
/** @typedef {(context: CanvasRenderingContext2D, pane: Pane) => void} Overlay Draws in CSS pixels, over the masks. */

/**
 * What the left button does.
 * @typedef {object} Tool
 * @property {string} id
 * @property {string} label
 * @property {string} key
 * @property {string} icon SVG path data on 24 by 24, stroked.
 * @property {string} [hint]
 * @property {boolean} [edits]
 * @property {boolean} [acquiredOnly] It works on the stored slices alone.
 * @property {(at: At) => unknown} [down]
 * @property {(at: At) => unknown} [move] While pressed.
 * @property {(at: At) => unknown} [up]
 * @property {(at: At) => unknown} [hover]
 * @property {() => unknown} [finish] On Enter or a double click.
 * @property {() => unknown} [complete] Ends a gesture as it stands, because something else is about to happen.
 * @property {() => unknown} [interrupt] The press was not meant for it, as when a second finger lands. By default `cancel`.
 * @property {() => unknown} [cancel] Returns true if there was a gesture to drop.
 * @property {Overlay} [draw]
 */

/**
 * @typedef {object} Command
 * @property {string} id Any element with this `data-command` runs it.
 * @property {string} label
 * @property {string} [key] Such as "g", "Shift+G" or "Ctrl+Z".
 * @property {string} [otherKey]
 * @property {string} [group] Its heading in the list of keys; without one it is not listed.
 * @property {string} [icon]
 * @property {boolean} [edits]
 * @property {boolean} [previews] It edits by way of a preview, and may take the place of one that is open.
 * @property {boolean} [repeats] Holding its key, or a double click, runs it again. Any other runs once.
 * @property {boolean} [keepsGesture] It leaves a half-drawn outline open.
 * @property {() => unknown} run
 */

export {};
