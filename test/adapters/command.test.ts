import { spawnSync } from "node:child_process";
import { expect, it } from "vitest";
import { printedBy } from "../../src/adapters/command.ts";

it.each([
  [["absent.js"], /^Error: Cannot find module .*absent\.js/],
  [["-e", "console.log('checking'); null.total"], /^checking; TypeError: Cannot read properties of null/],
  [["-e", "throw new Error('failed', { cause: new RangeError('no route') })"], /RangeError: no route/],
  [["-e", "throw 'no totals'"], /\^ no totals/],
])("a crash of node %j shows its cause", (args, cause) => {
  const { stdout, stderr } = spawnSync(process.execPath, args, { encoding: "utf8" });
  expect(printedBy({ code: 1, stdout, stderr })).toMatch(cause);
});

it.each([
  ['Traceback (most recent call last):\n  File "a.py", line 1\n    row["x"]\nKeyError: \'x\'\n', /^KeyError: 'x'$/],
  ["panic: no totals\n\ngoroutine 1 [running]:\nmain.main()\n\t/a.go:5 +0x1d\nexit status 2\n", /^panic: no totals/],
  [`Exception in thread "main" java.io.IOException: gone\n${"\tat A.b(A.java:1)\n".repeat(9)}`, /IOException: gone$/],
  ["one\ntwo\nthree\nfour\n", /^two three four$/],
])("the errors %j are cut down to their cause", (stderr, cause) => {
  expect(printedBy({ code: 1, stdout: "", stderr })).toMatch(cause);
});
