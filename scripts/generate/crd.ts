import { stringify } from "yaml";
import * as z from "zod";
import { maxNameLength, namePattern } from "../../src/api/resource/names.ts";
import { digest } from "../../src/api/resource/revision.ts";
import { resource, specSchema } from "../../src/api/resource/spec.ts";
import { statusSchema } from "../../src/api/resource/status.ts";

interface Schema {
  properties?: Record<string, Schema>;
  items?: Schema;
  additionalProperties?: Schema | boolean;
  anyOf?: Schema[];
  [keyword: string]: unknown;
}

const open = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
const rules = (...list: { rule: string; message: string; fieldPath?: string }[]): Schema => ({
  "x-kubernetes-validations": list,
});

/** What a CRD can say and zod cannot, by path. */
const additions: Record<string, Schema> = {
  spec: rules({
    rule: "has(self.traffic.httpRoute) || has(self.traffic.route) || self.steps.all(step, step.weight == 100)",
    message:
      "a weight below 100 needs spec.traffic.httpRoute or spec.traffic.route; without a route the rollout is blue/green",
    fieldPath: ".steps",
  }),
  "spec.steps": rules({ rule: "self.map(step, step.weight).isSorted()", message: "weights must not fall" }),
  "spec.service": { default: {} },
  "spec.service.targetPort": {
    maxLength: 15,
    ...rules({
      rule: "type(self) == int ? self >= 1 && self <= 65535 : size(self) > 0",
      message: "must be a port's name, or a number from 1 to 65535",
    }),
  },
  "spec.traffic": {
    default: {},
    ...rules(
      { rule: "!has(self.route) || !has(self.httpRoute)", message: "give route or httpRoute, not both" },
      { rule: "!has(self.affinity) || has(self.route)", message: "affinity needs route" },
    ),
  },
  "spec.traffic.affinity": rules({
    rule: "has(self.cookie) != has(self.header)",
    message: "give either cookie or header",
  }),
  "spec.template": {
    required: ["spec"],
    properties: {
      spec: {
        ...open,
        required: ["containers"],
        properties: { containers: { type: "array", minItems: 1, items: open } },
      },
    },
  },
  "status.conditions": { "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"] },
};

/** JSON Schema as zod writes it, cut down to the structural schema that the API server takes. */
function structural(schema: Schema, path: string): Schema {
  const { $schema, propertyNames, anyOf, properties, items, additionalProperties, ...result } = schema;
  if (result.maximum === Number.MAX_SAFE_INTEGER) delete result.maximum;
  // A default would give a new resource a status that no controller wrote.
  if (path.startsWith("status")) delete result.default;
  if (anyOf) {
    if (anyOf.map(({ type }) => type).join() !== "integer,string") throw new Error(`${path}: a CRD has no unions`);
    result["x-kubernetes-int-or-string"] = true;
  }
  if (items) result.items = structural(items, `${path}[]`);
  const fields = Object.entries(properties ?? {}).map(([key, field]) => [key, structural(field, `${path}.${key}`)]);
  if (fields.length > 0) result.properties = Object.fromEntries(fields);
  if (typeof additionalProperties === "object") {
    const isTyped = "type" in additionalProperties;
    Object.assign(result, isTyped ? { additionalProperties: structural(additionalProperties, `${path}.*`) } : open);
  }
  return { ...result, ...additions[path] };
}

const openAPIV3Schema = {
  description: "Releases an agent step by step, runs a suite at each step, and rolls back on any result but a pass.",
  type: "object",
  required: ["spec"],
  properties: {
    apiVersion: { type: "string" },
    kind: { type: "string" },
    metadata: {
      type: "object",
      properties: { name: { type: "string", maxLength: maxNameLength, pattern: namePattern } },
    },
    spec: structural(z.toJSONSchema(specSchema, { io: "input" }) as Schema, "spec"),
    // Flux and kstatus would take a resource with no observedGeneration for a finished one.
    status: {
      ...structural(z.toJSONSchema(statusSchema, { io: "input" }) as Schema, "status"),
      default: { observedGeneration: 0 },
    },
  },
};

const column = (name: string, field: string, type = "string", priority = 0): object => ({
  name,
  type,
  jsonPath: field,
  ...(priority ? { priority } : {}),
});

const spec = {
  group: resource.group,
  scope: "Namespaced",
  names: {
    kind: resource.kind,
    listKind: `${resource.kind}List`,
    plural: resource.plural,
    singular: resource.kind.toLowerCase(),
    shortNames: ["sro"],
  },
  versions: [
    {
      name: resource.version,
      served: true,
      storage: true,
      subresources: {
        status: {},
        scale: {
          specReplicasPath: ".spec.replicas",
          statusReplicasPath: ".status.replicas",
          labelSelectorPath: ".status.selector",
        },
      },
      additionalPrinterColumns: [
        column("Phase", ".status.phase"),
        column("Stable", ".status.stableRevision"),
        column("Candidate", ".status.candidateRevision"),
        column("Step", ".status.step", "integer"),
        column("Weight", ".status.weight", "integer"),
        column("Ready", ".status.readyReplicas", "integer"),
        column("Age", ".metadata.creationTimestamp", "date"),
        column("Message", ".status.message", "string", 1),
      ],
      schema: { openAPIV3Schema },
    },
  ],
};

const crd = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: {
    name: `${resource.plural}.${resource.group}`,
    // The chart compares this, to warn of a CRD that it may not upgrade.
    annotations: { "smokegate.dev/schema": `sha256:${digest(JSON.stringify(spec))}` },
  },
  spec,
};

export const crdFile = {
  path: "helm/smokegate/files/crd.yaml",
  render: (): string =>
    `# Made by \`npm run generate\` from src/model/resource*.ts. Do not edit.\n${stringify(crd, {
      aliasDuplicateObjects: false,
      lineWidth: 120,
      version: "1.1",
    })}`,
};
