import { describe, expect, it } from "vitest";
import { revisionOf, versionedConfigMaps } from "../../../src/api/resource/revision.ts";

const template = {
  metadata: { labels: { app: "agent" } },
  spec: {
    initContainers: [{ name: "init", envFrom: [{ configMapRef: { name: "init" } }] }],
    containers: [
      { name: "agent", image: "agent:1", env: [{ name: "A", valueFrom: { configMapKeyRef: { name: "flags" } } }] },
    ],
    volumes: [
      { name: "prompt", configMap: { name: "prompt" } },
      { name: "extra", configMap: { name: "constructor", optional: true } },
      {
        name: "ca",
        projected: { sources: [{ configMap: { name: "kube-root-ca.crt" } }, { configMap: { name: "p" } }] },
      },
    ],
  },
};
const spec = { template, liveConfigMaps: ["flags"] };
const configMaps = { prompt: { data: { "prompt.md": "Be kind. ☕" } }, init: {}, p: { binaryData: { b: "AA==" } } };
const revision = revisionOf(spec, configMaps);

describe("a revision", () => {
  it("has the same hash in every release, or an upgrade would roll out every agent", () => {
    expect(revision).toBe("a531a557");
  });

  it("covers every ConfigMap that the pod refers to, but for the live ones", () => {
    expect(versionedConfigMaps(spec)).toEqual(["constructor", "init", "p", "prompt"]);
    expect(revisionOf(spec, { ...configMaps, flags: { data: { a: "1" } } })).toBe(revision);
  });

  it("changes with the prompt, with the template, and when an optional ConfigMap appears", () => {
    const others = [
      revisionOf(spec, { ...configMaps, prompt: { data: { "prompt.md": "Retry." } } }),
      revisionOf({ ...spec, template: { ...template, metadata: {} } }, configMaps),
      revisionOf(spec, { ...configMaps, constructor: {} }),
    ];
    expect(new Set([revision, ...others]).size).toBe(4);
  });

  it("ignores the order of keys and null fields", () => {
    const reordered = { spec: template.spec, metadata: { creationTimestamp: null, ...template.metadata } };
    expect(revisionOf({ ...spec, template: reordered }, configMaps)).toBe(revision);
  });

  it("is unknown while a required ConfigMap is missing", () => {
    expect(revisionOf(spec, { ...configMaps, prompt: undefined })).toBeUndefined();
  });
});
