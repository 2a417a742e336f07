// Compiles src/ to dist/, file by file. With --types it also writes the declarations, which needs a type check.
import { chmodSync, rmSync } from "node:fs";
import { execa } from "execa";

rmSync("dist", { recursive: true, force: true });
await execa("tsc", [process.argv.includes("--types") ? "--declaration" : "--noCheck"], {
  preferLocal: true,
  stdio: "inherit",
});
chmodSync("dist/smoke.js", 0o755);
