import { join } from "node:path";
import { Ajv } from "ajv";
import { expect, it } from "vitest";
import { parseAllDocuments } from "yaml";
import * as z from "zod";
import { resource, specSchema, suiteKey } from "../../src/api/resource/spec.ts";
import { problemWith } from "../../src/rollout/validate.ts";
import { assemble } from "../../src/suite/assemble.ts";
import { loadRules, loadSuite } from "../../src/suite/load.ts";
import type { Problem } from "../../src/suite/problem.ts";
import { parseSuite } from "../../src/suite/shape/parse.ts";
import { folder } from "../support/folder.ts";
import { blocksOf } from "./pages.ts";

const inputs = { env: {}, vars: {}, target: "http://127.0.0.1:8080" };
const rows = { "routing.csv": blocksOf(["csv"])[0]!.text };
const saved = (text: string) => join(folder({ "smoke.yaml": text, ...rows }), "smoke.yaml");

/** The API server drops a key that it does not know, so a misspelt one in an example would go unnoticed. */
const fitsSpec = new Ajv({ strict: false }).compile(
  z.toJSONSchema(specSchema, {
    io: "input",
    target: "draft-7",
    override: ({ jsonSchema }) => {
      if (jsonSchema.type === "object") jsonSchema.additionalProperties ??= false;
    },
  }),
);

async function checkSuite(text: string) {
  const { warnings } = await loadSuite(saved(text), inputs, { sending: false });
  expect(warnings.filter((warning) => !warning.includes("is not set"))).toEqual([]);
}

/** The loader's reading and its schema, without the rules that need the rest of the suite. */
async function checkFragment(text: string) {
  const { data, damage, problems: unread } = await assemble(saved(text));
  const problems: Problem[] = [];
  parseSuite({ version: 1, name: "fragment", ...data }, { inputs, sending: false, problems, damage });
  expect([...unread, ...problems.filter(({ warning }) => !warning)]).toEqual([]);
}

async function checkManifest(manifest: Record<string, Record<string, string>>) {
  const text = expect.any(String);
  expect(manifest).toMatchObject({ apiVersion: text, kind: text });
  if (!String(manifest.apiVersion).startsWith("kustomize.config")) expect(manifest.metadata?.name).toEqual(text);
  if (manifest.data?.[suiteKey]) await checkSuite(manifest.data[suiteKey]);
  if (String(manifest.kind) !== resource.kind) return;
  expect(manifest.apiVersion).toBe(resource.apiVersion);
  expect(fitsSpec(manifest.spec) ? [] : fitsSpec.errors).toEqual([]);
  const rollout = { metadata: manifest.metadata, spec: specSchema.parse(manifest.spec), status: { history: [] } };
  expect(problemWith({ rollout, configMaps: {} } as never, "revision")).toBeUndefined();
}

const rolloutWith = (spec: object): never =>
  ({
    apiVersion: resource.apiVersion,
    kind: resource.kind,
    metadata: { name: "sample" },
    spec: {
      template: { spec: { containers: [{ name: "agent" }] } },
      smoke: { suite: { configMap: "cases" } },
      ...spec,
    },
  }) as never;

async function check(text: string) {
  const documents = parseAllDocuments(text, { merge: true });
  expect(documents.flatMap(({ errors }) => errors)).toEqual([]);
  const values = documents.map((document) => document.toJS());
  const [{ apiVersion, spec, version, cases }] = values;
  if (apiVersion) for (const manifest of values) await checkManifest(manifest);
  else if (spec) await checkManifest(rolloutWith(spec));
  else if (version === undefined) await checkFragment(text);
  else await (cases ? checkSuite(text) : loadRules(saved(text), inputs));
}

const blocks = blocksOf(["yaml"]);

it.each(blocks.map(({ place, text }) => [place, text]))(
  "%s is a valid suite, part of one, or manifest (other YAML is fenced as yml)",
  (_, text) => check(text),
);

it.each(blocksOf(["yml"]).map(({ place, text }) => [place, text]))("%s is well-formed YAML", (_, text) => {
  expect(parseAllDocuments(text).flatMap(({ errors }) => errors)).toEqual([]);
});

const suite = (expected: string) => `version: 1
name: sample
agent: {url: "\${target}", body: {message: "\${message}"}, reply: $.text}
cases: [{name: one, say: Hi, expect: {${expected}}}]`;

const rules = (tool: string) => `{version: 1, name: sample, tools: {refund: {${tool}}}}`;

const rollout = (steps: string) => `apiVersion: ${resource.apiVersion}
kind: SmokeRollout
metadata: {name: sample}
spec:
  template: {spec: {containers: [{name: agent}]}}
  traffic: {httpRoute: sample}
  smoke: {suite: {configMap: cases}}
  steps: [${steps}]`;

it.each([
  ["a suite that expects a ledger that it lacks", suite("reply: {contains: a}"), suite("ledgers: {refunds: 1}")],
  ["a fragment with an unknown key", "traces: {source: none}", "traces: {sauce: none}"],
  ["a fragment with a duration that has no unit", "traces: {quiet: 6s}", "traces: {quiet: 6}"],
  ["a SmokeRollout with an unknown key", rollout("{weight: 5, hold: 1m}"), rollout("{weight: 5, wait: 1m}")],
  ["a SmokeRollout whose weights fall", rollout("{weight: 5}, {weight: 9}"), rollout("{weight: 9}, {weight: 5}")],
  ["part of a spec with an unknown key", "spec: {watch: {maxWait: 1m}}", "spec: {watch: {wait: 1m}}"],
  ["tools' rules with an unknown key", rules("sideEffect: true"), rules("effect: true")],
  ["a manifest with no name", "{apiVersion: v1, kind: Pod, metadata: {name: a}}", "{apiVersion: v1, kind: Pod}"],
])("refuses %s", async (_, good, bad) => {
  await check(good);
  await expect(check(bad)).rejects.toThrow();
});
