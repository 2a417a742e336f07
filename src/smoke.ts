#!/usr/bin/env node
// An old Node must get as far as the check, so this file has no static import and no recent syntax.
const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);

if (major < 20 || (major === 20 && minor < 19)) {
  process.stderr.write(`error: Smokegate needs Node 20.19 or later, and this is Node ${process.versions.node}\n`);
  process.exitCode = 2;
} else {
  // Libraries' notices would break up the JSON logs.
  process.noDeprecation = true;
  // Maps are read as each module loads, so this comes before any import.
  if (process.env.SMOKE_DEBUG) process.setSourceMapsEnabled(true);
  void import("./cli/program.ts").then(({ runProgram }) => runProgram(process.argv.slice(2)));
}
