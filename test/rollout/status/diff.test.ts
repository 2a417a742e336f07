import { expect, it } from "vitest";
import { colorsFor } from "../../../src/reports/pretty.ts";
import { differencesBetween, renderDiff } from "../../../src/rollout/status/diff.ts";

const revision = (container = {}, data = {}, defaulted = true) => ({
  template: { spec: { containers: [{ name: "agent", image: "agent:1", ...container }] } },
  configMaps: { prompt: { data } },
  defaulted,
});
const env = (values) => ({ env: Object.entries(values).map(([name, value]) => ({ name, value })) });
const rules = Array.from({ length: 9 }, (_, index) => `Rule ${index}.\n`).join("");

it("names the images and variables that differ, and shows a prompt line by line", () => {
  const from = revision(env({ MODEL: "small", SAME: "1", GONE: "1" }), { "system.txt": rules });
  const to = revision(
    { image: "agent:2", ...env({ SAME: "1", MODEL: "large" }) },
    { "system.txt": `${rules}Retry.\n` },
  );
  expect(differencesBetween(from, to)).toEqual([
    { subject: "image of agent", lines: ["-agent:1", "+agent:2"] },
    { subject: "variable MODEL of agent", lines: ["-small", "+large"] },
    { subject: "ConfigMap prompt: system.txt", lines: ["@@ line 7 @@", " Rule 6.", " Rule 7.", " Rule 8.", "+Retry."] },
    { subject: "variable GONE of agent", lines: ["-1"] },
  ]);
});

it("says that a credential changed, but not to what", () => {
  const [from, to] = ["hunter2", "hunter3"].map((secret) =>
    revision(env({ API_TOKEN: secret, DB: `postgres://app:${secret}@db/shop` }), { STRIPE_KEY: secret }),
  );
  const differences = differencesBetween(from, to);
  expect(differences).toHaveLength(3);
  expect(JSON.stringify(differences)).not.toContain("hunter");
});

it("shows any other change of the template, unless it may only be a default", () => {
  expect(differencesBetween(revision(), revision({ args: ["--retry"] }))[0].lines.join()).toContain("--retry");
  expect(differencesBetween(revision({ imagePullPolicy: "Always" }), revision({}, {}, false))).toEqual([]);
});

it("keeps a prompt from steering the terminal or the CI system", () => {
  const differences = differencesBetween(revision(), revision({}, { "a.txt": "\u001b[2J\n::error::x\r\n" }));
  const text = renderDiff({ from: "aaaa", to: "bbbb", differences }, colorsFor(false));
  expect(text).toContain("+\\u001b[2J\n");
  expect(text).not.toMatch(/^\s*::|\r/m);
});
