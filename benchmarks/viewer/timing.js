/** One stopwatch for both viewers, which stops when Chromium reports that the frame was presented. */

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Call it while a frame is being drawn. It adds a letter to that frame, and Element Timing reports when the letter
 * reached the screen, rounded to 4 ms.
 */
export function presented() {
  const letter = document.createElement("span");
  letter.textContent = ".";
  letter.setAttribute("elementtiming", "frame");
  Object.assign(letter.style, { position: "fixed", left: 0, top: 0, contain: "content" });
  document.body.append(letter);
  return new Promise((resolve) => {
    const observer = new PerformanceObserver((entries) => {
      const entry = entries.getEntries().find(({ element }) => element === letter);
      if (!entry) return;
      observer.disconnect();
      letter.remove();
      resolve(entry.presentationTime ?? entry.renderTime);
    });
    observer.observe({ type: "element" });
  });
}

/** Call it while a frame is being drawn. Gives the time at which the page had painted that frame and handed it over. */
export function painted() {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(null);
  return new Promise((resolve) => (port1.onmessage = () => resolve(performance.now())));
}

/** `step(index)` shows a slice and gives the time it was presented. The pauses vary, to meet every phase of a frame. */
export async function timeSteps(step, indices) {
  const times = [];
  for (const index of indices) {
    await sleep(40 + ((times.length * 7) % 17));
    const start = performance.now();
    times.push((await step(index)) - start);
  }
  return times;
}
