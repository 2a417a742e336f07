#!/usr/bin/env node
// Libraries' notices would break up the JSON logs.
process.noDeprecation = true;
// Maps are read as each module loads, so this comes before any import.
if (process.env.SMOKE_DEBUG) process.setSourceMapsEnabled(true);

const { runProgram } = await import("./cli/program.ts");
void runProgram(process.argv.slice(2));
