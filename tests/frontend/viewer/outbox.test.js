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
    { answered() {}, changed: () => states.add(outbox.state) },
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

test("a refused save stays stored, and holds back the next until it is given up", async () => {
  const { outbox, stored } = await sendTwo([400, 200]);
  assert.deepEqual([outbox.state, stored.size], ["refused", 2]);
  await outbox.skip();
  await outbox.settled();
  assert.deepEqual([outbox.state, stored.size], ["saved", 0]);
});

test("saves that the browser has no room for are still sent", async () => {
  const { sent, outbox } = await sendTwo([200, 400], { full: true });
  assert.equal(sent, "AB");
  assert.deepEqual([...outbox.unstored], ["b"]);
});

test("a refused answer or comment is reported, and holds back no stroke", async () => {
  const [statuses, answers] = [[400, 403, 200], []];
  const outbox = new Outbox(
    { store: { async add() {}, async remove() {} }, send: async () => ({ status: statuses.shift() }), async pause() {} },
    { answered: (save, { status }) => answers.push(status), changed() {} },
  );
  outbox.resume([{ what: "An answer" }, { what: "A comment" }, { reading: 1 }]);
  await outbox.settled();
  assert.deepEqual([answers, outbox.state], [[400, 403, 200], "saved"]);
});
