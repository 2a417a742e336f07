import { expect, it } from "vitest";
import { withLine } from "../../src/controller/jobs.ts";
import { Engine } from "../../src/live/engine.ts";
import { liveSuite } from "../support/live.ts";

const at = "2030-01-01T00:00:00.000Z";
const counts = new Engine({ rules: liveSuite(), revisions: { of: () => undefined } }).judge.snapshot();
const finished = (verdict: string) => JSON.stringify({ event: "watch-finished", verdict, at, judgedUntil: at, counts });

it("knows harm from a watch's last line, when the line that named it was missed", () => {
  expect(withLine({}, finished("failed"))).toMatchObject({ isOver: true, harm: { reason: "LiveFinding" } });
  expect(withLine({}, finished("inconclusive"))).toEqual({ isOver: true, progress: expect.anything() });
  const harm = { reason: "LiveRegression" as const, message: "more errors", traceIds: [] };
  expect(withLine({ harm }, finished("failed")).harm).toBe(harm);
});
