import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { assemble } from "../../src/suite/assemble.ts";
import { loadSuite } from "../../src/suite/load.ts";
import { packSuite } from "../../src/suite/pack.ts";
import { Files } from "../../src/suite/read/files.ts";
import { folder } from "../support/folder.ts";
import { root } from "../support/smoke.ts";

const inputs = { env: { SMOKE_SETTLE: "7s" }, vars: {}, target: "http://127.0.0.1:1" };

function unpack(data) {
  const configMap = parse(packSuite(data, "suite").manifest, { version: "1.1" });
  expect(Object.keys(configMap.data)).toEqual(["smoke.yaml"]);
  return folder(configMap.data);
}

test("the packed sample suite loads to the same thing, with its variables still open", async () => {
  const packed = unpack((await assemble(`${root}cases`)).data);
  const { suite } = await loadSuite(packed, inputs);
  expect(suite).toEqual((await loadSuite(`${root}cases`, inputs)).suite);
  expect(suite.ledgers.refunds.settle).toBe(7000);
});

test("amounts, ids and odd keys survive packing", async () => {
  const path = folder({
    "smoke.yaml": `version: 1
name: x
vars: {amount: 20.50, id: "007", big: 1e+21, "<<": {a: 1}, 010: "12e3", note: "order #1"}
cases: [{name: a, probe: {url: "\${target}"}, expect: {reply: {contains: 1.10}}}]`,
  });
  expect(await loadSuite(unpack((await assemble(path)).data), inputs)).toEqual(await loadSuite(path, inputs));
});

test("any text survives packing", () => {
  const unit = fc.oneof(
    fc.constantFrom(..." \n\r\t#:-'\"\\{[*&!|>0e.\0\x1a\x7f\x85\xa0\u2028\ufeff"),
    fc.string({ unit: "binary", maxLength: 1 }),
  );
  const texts = fc.array(fc.string({ unit, maxLength: 12 }), { minLength: 30, maxLength: 30 });
  return fc.assert(
    fc.asyncProperty(texts, async (list) => {
      expect(packSuite({ list }, "suite").manifest).not.toMatch(/[^\P{Cc}\n\t]|[\u2028\u2029\ufeff]/u);
      const files = new Files();
      expect(await files.read(`${unpack({ list })}/smoke.yaml`)).toEqual({ list });
      expect(files.problems).toEqual([]);
    }),
    { seed: 4, numRuns: 40 },
  );
});

test("a name stays text, and one that Kubernetes would refuse is refused", () => {
  expect(parse(packSuite({}, "no").manifest, { version: "1.1" }).metadata.name).toBe("no");
  expect(() => packSuite({}, "My_Suite")).toThrow("cannot name a ConfigMap");
});

test("a suite is measured in bytes against what kubectl and a ConfigMap hold", () => {
  expect(packSuite({ description: "é".repeat(140_000) }, "a").warnings).toEqual([
    expect.stringContaining("--server-side"),
  ]);
  expect(() => packSuite({ description: "é".repeat(530_000) }, "a")).toThrow("a ConfigMap holds 1024 KiB");
});

test("a packed suite keeps Flux from blanking its variables", () => {
  const { annotations } = parse(packSuite({}, "cases").manifest).metadata;
  expect(annotations).toEqual({ "kustomize.toolkit.fluxcd.io/substitute": "disabled" });
});
