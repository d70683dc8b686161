import assert from "node:assert/strict";
import test from "node:test";
import { Outbox } from "../../../frontend/static/js/viewer/core/outbox.js";

/** Sends the saves "a" and "b" to a server that gives these statuses in turn. */
async function sendTwo(statuses, { full = false } = {}) {
  const [stored, sent, states] = [new Set(), [], new Set()];
  const store = {
    add: async (save) => (full ? Promise.reject(new Error("Full")) : stored.add(save)),
    remove: async (save) => stored.delete(save),
  };
  const send = async (save) => {
    sent.push(stored.has(save) ? save : save.toUpperCase());
    return { status: statuses.shift() };
  };
  const outbox = new Outbox(
    { store, send, pause: async () => {} },
    { answered() {}, kept() {}, changed: () => states.add(outbox.state) },
  );
  await Promise.all([outbox.add("a"), outbox.add("b")]);
  await outbox.settled();
  return { outbox, stored, states, sent: sent.join("") };
}

test("saves are stored before they are sent, and sent in order until each is answered", async () => {
  const { sent, stored, states } = await sendTwo([0, 503, 401, 200, 409]);
  assert.equal(sent, "aaaab");
  assert.deepEqual([...stored], ["b"]); // Until the reader has settled its conflict.
  assert.deepEqual([...states], ["saving", "offline", "logged-out", "saved"]);
});

test("a refused save stays stored, and holds back the next until another try succeeds", async () => {
  const { outbox, stored } = await sendTwo([400, 200, 200]);
  assert.deepEqual([outbox.state, stored.size], ["refused", 2]);
  outbox.resume([]);
  await outbox.settled();
  assert.deepEqual([outbox.state, stored.size], ["saved", 0]);
});

test("saves that the browser has no room for are still sent", async () => {
  const { sent, outbox } = await sendTwo([200, 400], { full: true });
  assert.equal(sent, "AB");
  assert.deepEqual([...outbox.unstored], ["b"]);
});

/** An outbox whose server gives these statuses in turn. */
function answering(statuses) {
  const [stored, sent] = [new Set(), []];
  const store = { add: async (save) => stored.add(save), remove: async (save) => stored.delete(save) };
  const send = async (save) => (sent.push(save), { status: statuses.shift() });
  return { stored, sent, outbox: new Outbox({ store, send, async pause() {} }, { answered() {}, kept() {}, changed() {} }) };
}

const [comment, stroke, other] = [{ what: "A comment" }, { reading: 1 }, { reading: 2 }];

test("a comment that is refused as it is made is given up, and holds back no stroke", async () => {
  const { outbox, stored } = answering([403, 200]);
  await Promise.all([outbox.add(comment), outbox.add(stroke)]);
  await outbox.settled();
  assert.deepEqual([stored.size, outbox.state], [0, "saved"]);
});

test("a comment that is refused after waiting offline is kept, and goes before the next save", async () => {
  const { outbox, stored, sent } = answering([0, 400, 200, 200, 200]);
  await Promise.all([outbox.add(comment), outbox.add(stroke)]);
  await outbox.settled();
  assert.deepEqual([...stored], [comment]);
  await outbox.add(other);
  await outbox.settled();
  assert.deepEqual([sent.slice(3), stored.size], [[comment, other], 0]);
});

test("what earlier pages left stays stored if it is refused, and holds back nothing", async () => {
  const { outbox, stored } = answering([400, 404, 200]);
  for (const save of [stroke, comment, other]) stored.add(save);
  await outbox.recover([...stored]);
  assert.deepEqual([[...stored], outbox.state, outbox.queue], [[stroke, comment], "saved", []]);
});
