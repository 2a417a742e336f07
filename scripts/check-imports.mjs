// Holds src/ to the table of allowed imports, and refuses import cycles.
import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { globSync } from "tinyglobby";

/** What each folder may import, beside itself, api/ and base/. */
const allowed = {
  adapters: ["redact", "reports"],
  audit: ["adapters", "gate", "redact", "runner"],
  controller: ["kubernetes", "rollout", "telemetry"],
  demo: ["controller", "reports", "rollout", "servers"],
  draft: ["adapters", "checks", "live", "redact", "reports", "runner", "suite"],
  gate: ["runner"],
  kubernetes: ["@kubernetes", "controller", "rollout"],
  live: ["adapters", "checks", "redact"],
  reports: ["redact"],
  rollout: ["@kubernetes", "redact", "reports"],
  runner: ["adapters", "checks", "redact", "suite"],
  servers: ["adapters", "kubernetes", "reports", "rollout"],
  telemetry: ["reports"],
  trace: ["adapters", "checks", "reports"],
};
const unrestricted = ["cli", "index.ts", "smoke.ts"];

const folderOf = (file) => file.split("/")[0];
const imports = new Map(
  globSync("**/*.{ts,tsx}", { cwd: "src" }).map((file) => {
    const found = readFileSync(`src/${file}`, "utf8").matchAll(/(?:from |import\()"((?:\.|@kubernetes\/)[^"]+)"/g);
    return [file, [...found].map(([, path]) => (path[0] === "." ? posix.join(file, "..", path) : path))];
  }),
);

const problems = [];
for (const [file, targets] of imports) {
  const folder = folderOf(file);
  const open = [folder, "api", "base", ...(allowed[folder] ?? [])];
  for (const target of unrestricted.includes(folder) ? [] : targets) {
    if (!open.includes(folderOf(target))) problems.push(`src/${file} may not import ${target}`);
  }
}

const visited = new Set();
function visit(file, path) {
  if (path.includes(file)) problems.push(`import cycle: ${[...path.slice(path.indexOf(file)), file].join(" -> ")}`);
  if (visited.has(file)) return;
  visited.add(file);
  for (const target of imports.get(file) ?? []) visit(target, [...path, file]);
}
for (const file of imports.keys()) visit(file, []);

for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
