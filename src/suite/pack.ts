import { Document, type ScalarTag, stringify, visit } from "yaml";
import { UsageError } from "../base/errors.ts";
import { isExactNumber } from "../base/json.ts";
import { clip, unicodeEscape } from "../base/text.ts";

const maxConfigMapBytes = 1024 * 1024;
/** `kubectl apply` keeps a copy in an annotation, and annotations are limited to this. */
const maxAppliedBytes = 256 * 1024;
const objectName = /^[a-z\d]([-a-z\d]*[a-z\d])?(\.[a-z\d]([-a-z\d]*[a-z\d])?)*$/;
/** Kubernetes reads YAML 1.1, which refuses these or takes them for line breaks. Direction marks would steer a terminal. */
const unsafe = /[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff]/g;

const exactNumber: ScalarTag = {
  tag: "tag:yaml.org,2002:float",
  default: true,
  identify: isExactNumber,
  resolve: Number,
  stringify: ({ value }) => String(value),
};

/** An assembled suite as one ConfigMap. */
export function packSuite(data: Record<string, unknown>, name: string): { manifest: string; warnings: string[] } {
  if (name.length > 253 || !objectName.test(name)) {
    throw new UsageError(
      `--name "${clip(name, 60)}" cannot name a ConfigMap: use lower-case letters, digits, - and ., up to 253`,
    );
  }
  const { include, $schema, ...suite } = data;
  const text = suiteText(suite);
  const bytes = Buffer.byteLength(text);
  if (bytes > maxConfigMapBytes) {
    throw new UsageError(
      `the packed suite is ${Math.ceil(bytes / 1024)} KiB, and a ConfigMap holds 1024 KiB at most; split it`,
    );
  }
  // Flux's postBuild would replace each of the suite's ${variables} with nothing.
  const metadata = { name, annotations: { "kustomize.toolkit.fluxcd.io/substitute": "disabled" } };
  const configMap = { apiVersion: "v1", kind: "ConfigMap", metadata, data: { "smoke.yaml": text } };
  const isLarge = Buffer.byteLength(JSON.stringify(configMap)) > maxAppliedBytes - 1024;
  return {
    manifest: stringify(configMap, { version: "1.1", lineWidth: 0, blockQuote: "literal" }),
    warnings: isLarge ? ["the ConfigMap is too large for a plain `kubectl apply`; add --server-side"] : [],
  };
}

function suiteText(suite: Record<string, unknown>): string {
  const document = new Document(suite, { customTags: [exactNumber] });
  visit(document, {
    Scalar(_, node): void {
      // Quotes keep every space and line break exactly, and keep << from being a merge.
      if (typeof node.value === "string" && (/\n|^\s|^<<$/.test(node.value) || node.value.search(unsafe) >= 0))
        node.type = "QUOTE_DOUBLE";
    },
  });
  const text = document.toString({ lineWidth: 0, doubleQuotedAsJSON: true });
  return text.replace(unsafe, unicodeEscape);
}
