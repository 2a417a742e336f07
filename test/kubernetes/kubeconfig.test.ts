import { delimiter } from "node:path";
import { expect, it } from "vitest";
import { loadKubeconfig } from "../../src/kubernetes/kubeconfig.ts";
import { folder } from "../support/folder.ts";

/** Every file calls its cluster and its user `default`, as k3s and many clouds do. */
const file = (name: string, current = name, user: object = { token: name }) =>
  JSON.stringify({
    "current-context": current,
    clusters: [{ name: "default", cluster: { server: `https://${name}.test` } }],
    users: [{ name: "default", user }],
    contexts: [{ name, context: { cluster: "default", user: "default", namespace: name } }],
  });

const home = folder({
  prod: file("prod"),
  staging: file("staging"),
  unchosen: file("unchosen", ""),
  choice: "\ufeffcurrent-context: staging\r\n",
  empty: "",
  broken: "users: [\ntoken: hunter2",
  rotating: file("rotating", "rotating", { tokenFile: "token" }),
  token: "from-a-file",
});
const load = (names: string, options = {}) =>
  loadKubeconfig(options, {
    KUBECONFIG: names
      .split(":")
      .map((name) => name && `${home}/${name}`)
      .join(delimiter),
  });

it.each([
  ["prod:staging", "prod", "https://prod.test"],
  ["staging:prod", "staging", "https://staging.test"],
  ["missing::empty:prod", "prod", "https://prod.test"],
  ["unchosen:staging", "staging", "https://unchosen.test"],
  ["choice:staging", "staging", "https://staging.test"],
])("takes each value of KUBECONFIG=%s from the first file that has it", (names, context, server) => {
  const config = load(names);
  expect([config.getCurrentContext(), config.getCurrentCluster().server]).toEqual([context, server]);
});

it("lets --context choose from any file, and --kubeconfig stand in for them all", () => {
  expect(load("prod:staging", { context: "staging" }).getCurrentContext()).toBe("staging");
  expect(load("prod", { kubeconfig: `${home}/staging` }).getCurrentCluster().server).toBe("https://staging.test");
});

it("reads a token from a file beside the kubeconfig", async () => {
  const options = { headers: {} };
  await load("rotating").applyToHTTPSOptions(options);
  expect(options.headers).toEqual({ Authorization: "Bearer from-a-file" });
});

it.each([
  ["choice:prod", {}, 'no context "staging"'],
  ["prod", { context: "" }, 'no context ""'],
  ["prod", { kubeconfig: `${home}/missing` }, "cannot read the kubeconfig"],
  ["broken:prod", {}, /^cannot read the kubeconfig \S+broken: (?!.*hunter2)/s],
])("asks no other cluster in place of the one that was meant (%#)", (names, options, why) => {
  expect(() => load(names, options)).toThrow(why);
});
