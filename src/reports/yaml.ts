import { type Document, visit } from "yaml";
import { plainLines } from "./plain.ts";

/** A document as YAML that cannot steer a terminal or a CI system, and that reads back unchanged. */
export function plainYaml(document: Document): string {
  visit(document, {
    Scalar(_, scalar): void {
      // YAML reads escapes only in double quotes.
      if (typeof scalar.value === "string" && plainLines(scalar.value) !== scalar.value) scalar.type = "QUOTE_DOUBLE";
    },
  });
  return plainLines(document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }));
}
