// Rewrites every generated file. The plain install is rendered from the chart, so this needs `helm` on the PATH.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { register } from "tsx/esm/api";

register();
const { crdFile } = await import("./generate/crd.ts");
const { installFile } = await import("./generate/install.ts");
const { referencePages } = await import("./generate/reference.ts");
const { editorSchema } = await import("../src/suite/editor-schema.ts");

// In order: the install holds the CRD.
const files = [{ path: "schema/suite.schema.json", render: editorSchema }, crdFile, installFile, ...referencePages];
for (const { path, render } of files) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, render());
  console.log(`wrote ${path}`);
}
