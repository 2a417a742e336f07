// Compiles src/ to dist/, file by file, and bundles the dashboard's page for the browser.
// With --types it also writes the declarations, which needs a type check.
import { chmodSync, rmSync } from "node:fs";
import { build } from "esbuild";
import { execa } from "execa";

rmSync("dist", { recursive: true, force: true });
await execa("tsc", [process.argv.includes("--types") ? "--declaration" : "--noCheck"], {
  preferLocal: true,
  stdio: "inherit",
});
await build({
  entryPoints: ["src/servers/dashboard/page/main.tsx", "src/servers/dashboard/page/style.css"],
  outdir: "dist/servers/dashboard/page",
  bundle: true,
  minify: true,
});
chmodSync("dist/smoke.js", 0o755);
