import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { specSchema } from "../../src/api/resource/spec.ts";
import { goodPrompt } from "../../src/demo/agent/prompt.ts";
import { sampleKey, sampleToken } from "../../src/demo/environment.ts";
import { retryLine } from "../../src/demo/releases/prompt-lines.ts";
import { root, smoke } from "../support/smoke.ts";

const text = (path: string) => readFileSync(`${root}${path}`, "utf8");
const manifest = (name: string) => parse(text(`manifests/sample/${name}.yaml`));

it("ships the cases as they are now, packed with no warning", async () => {
  const name = specSchema.parse(manifest("rollout").spec).smoke.suite.configMap;
  const { stdout, stderr } = await smoke(["pack", "cases", "--name", name]);
  const opened = ({ metadata, data }: ReturnType<typeof parse>) => [metadata, parse(data["smoke.yaml"])];
  const remedy = `run: smoke pack cases --name ${name} > manifests/sample/suite.yaml`;
  expect(opened(manifest("suite")), remedy).toEqual(opened(parse(stdout)));
  expect(stderr).toBe("");
});

it("ships the agent's own prompt, and a bad one that is one line longer", () => {
  expect(manifest("prompt").data).toEqual({ "prompt.txt": goodPrompt });
  expect(manifest("bad/prompt")).toEqual({
    ...manifest("prompt"),
    data: { "prompt.txt": `${goodPrompt}${retryLine}\n` },
  });
});

it("names this version's image, and the credentials that the docs give", () => {
  const { version } = JSON.parse(text("package.json"));
  for (const name of ["payments", "rollout"]) {
    expect(text(`manifests/sample/${name}.yaml`)).toContain(`image: smokegate:${version}\n`);
  }
  expect(manifest("secret").stringData).toEqual({ AGENT_TOKEN: sampleToken, PAYMENTS_KEY: sampleKey });
});
