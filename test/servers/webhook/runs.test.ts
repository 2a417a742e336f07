import { setImmediate } from "node:timers/promises";
import { expect, it } from "vitest";
import { maxOpenRuns, Runs } from "../../../src/servers/webhook/runs.ts";

/** Each run stays open until the test ends it. */
function harness() {
  const started = [];
  const runs = new Runs((target) => new Promise((resolve) => started.push({ target, resolve })));
  const ask = (checksum, target = "a", caller = new AbortController()) =>
    runs.ask({ target, checksum }, caller.signal).then(
      ({ verdict }) => verdict,
      ({ message }) => message,
    );
  const end = async (verdict) => {
    await setImmediate();
    started.at(-1).resolve({ verdict });
    await setImmediate();
  };
  return { started, ask, end };
}

it("lets a repeated call share the run in hand", async () => {
  const { started, ask, end } = harness();
  const calls = [ask("v1"), ask("v1")];
  await end("passed");
  expect([await Promise.all(calls), started.length]).toEqual([["passed", "passed"], 1]);
});

it.each([
  ["another version", "v1", "v2", "a"],
  ["a version that has no checksum", "", "", "a"],
  ["another target", "v1", "v1", "b"],
])("gives %s a run of its own, afterwards", async (_, first, second, target) => {
  const { started, ask, end } = harness();
  const calls = [ask(first), ask(second, target)];
  await setImmediate();
  expect(started).toHaveLength(1);
  await end("passed");
  await end("failed");
  expect(await Promise.all(calls)).toEqual(["passed", "failed"]);
});

it.each(["passed", "inconclusive"])("runs again for the next step after a run that was %s", async (verdict) => {
  const { started, ask, end } = harness();
  await Promise.all([ask("v1"), end(verdict)]);
  await Promise.all([ask("v1"), end(verdict)]);
  expect(started).toHaveLength(2);
});

it("gives a failed version no second chance, until another version has come", async () => {
  const { started, ask, end } = harness();
  await Promise.all([ask("v1"), end("failed")]);
  expect([await ask("v1"), started.length]).toEqual(["failed", 1]);
  await Promise.all([ask("v2"), end("passed")]);
  expect((await Promise.all([ask("v1"), end("passed")]))[0]).toBe("passed");
});

it("starts no run for a caller that has gone, and bounds the queue", async () => {
  const { started, ask, end } = harness();
  const caller = new AbortController();
  const calls = Array.from({ length: maxOpenRuns }, (_, index) => ask(`v${index}`, "a", caller));
  expect(await ask("more")).toContain("already waiting");
  await setImmediate();
  caller.abort();
  await end("passed");
  expect([(await Promise.all(calls)).at(-1), started.length]).toEqual([expect.stringContaining("hung up"), 1]);
});
