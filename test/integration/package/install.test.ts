import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { folder } from "../../support/folder.ts";
import { sampleSystem } from "../../support/sample.ts";
import { root } from "../../support/smoke.ts";

// npm and Vitest hand their own settings down, which a user's shell would not have.
const usersEnv = Object.entries(process.env).filter(
  ([name]) => !/^(npm_(?!config_(registry|cache))|VITEST|GITHUB_STEP)/.test(name),
);
const quick = { SMOKE_QUIET: "1s", SMOKE_SETTLE: "1s" };
const installTimeout = 600_000;

function run(cwd: string, command: string, args: string[], env = {}) {
  const options = { cwd, env: { ...Object.fromEntries(usersEnv), NO_COLOR: "1", ...env }, maxBuffer: 2 ** 26 };
  return new Promise<{ code: unknown; output: string }>((resolve) => {
    execFile(command, args, options, (error, stdout, stderr) => {
      resolve({ code: error ? (error.code ?? error.signal) : 0, output: stdout + stderr });
    });
  });
}

async function succeed(...args: Parameters<typeof run>) {
  const { code, output } = await run(...args);
  expect(code, output).toBe(0);
  return output;
}

/** A copy of the checkout, so that building it does not pull dist/ away from other tests. */
async function checkout() {
  const copy = folder();
  const files = await succeed(root, "git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  for (const file of files.split("\0")) {
    if (file && existsSync(join(root, file))) cpSync(join(root, file), join(copy, file));
  }
  return copy;
}

const sources = {
  async "npm pack"() {
    const copy = await checkout();
    symlinkSync(join(root, "node_modules"), join(copy, "node_modules"));
    const destination = folder();
    await succeed(copy, "npm", ["pack", "--pack-destination", destination]);
    return join(destination, readdirSync(destination)[0]!);
  },
  async "a git URL"() {
    const copy = await checkout();
    const author = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
    for (const args of [["init"], ["add", "."], [...author, "commit", "-m", "copy"]]) await succeed(copy, "git", args);
    return `git+${pathToFileURL(copy)}`;
  },
};

async function sample(release: string) {
  const system = await sampleSystem({ release });
  onTestFinished(system.close);
  return { ...system.env, ...quick };
}

describe.each(Object.entries(sources))("installed from %s", (name, source) => {
  const project = folder({ "package.json": '{"name": "user", "version": "1.0.0", "type": "module"}' });
  const installed = join(project, "node_modules/smokegate");
  const smoke = join(project, "node_modules/.bin/smoke");

  beforeAll(async () => {
    await succeed(folder(), "npm", [
      "install",
      "--prefix",
      project,
      "--no-audit",
      "--no-fund",
      "--prefer-offline",
      await source(),
    ]);
  }, installTimeout);

  it("it carries its licence, the schema, the types and source maps", () => {
    const read = (file: string) => readFileSync(join(installed, file), "utf8");
    expect(read("LICENSE")).toContain("Apache License");
    expect(JSON.parse(read("schema/suite.schema.json"))).toHaveProperty("properties.cases");
    expect(read("dist/index.d.ts")).toContain("runSuite");
    expect(JSON.parse(read("dist/index.js.map")).sourcesContent[0]).toContain("export interface RunOptions");
  });

  it("the libraries that it runs on are in the user's own SBOM", async () => {
    const sbom = await succeed(project, "npm", ["sbom", "--sbom-format", "cyclonedx", "--omit", "dev"]);
    const required = [
      "@kubernetes/client-node",
      "@opentelemetry/api",
      "@opentelemetry/sdk-node",
      "axios",
      "p-limit",
      "zod",
    ];
    expect(JSON.parse(sbom).components.map(({ name }) => name)).toEqual(expect.arrayContaining(required));
  });

  it.each([
    ["module", 'import { runSuite } from "smokegate"'],
    ["commonjs", 'const { runSuite } = require("smokegate")'],
  ])("the library loads in a %s program", async (type, load) => {
    const program = `${load}; runSuite("absent").catch((error) => console.log(error.name))`;
    expect(await succeed(project, process.execPath, [`--input-type=${type}`, "-e", program])).toBe("UsageError\n");
  });

  it("SMOKE_DEBUG adds a stack that points into the source", async () => {
    const stack = /at .*src\/.*\.ts:\d+/;
    expect((await run(project, smoke, ["validate", "absent"])).output).not.toMatch(stack);
    expect((await run(project, smoke, ["validate", "absent"], { SMOKE_DEBUG: "1" })).output).toMatch(stack);
  });

  it("smoke demo promotes the good release and rolls the bad one back", async () => {
    expect(await succeed(project, smoke, ["demo"])).toMatch(/promoted.*rolled back/is);
  });

  it("smoke run passes the shipped cases, and writes a report", async () => {
    const args = ["run", join(installed, "cases"), "--case", "refund-once", "--html", "report.html"];
    await succeed(project, smoke, args, await sample("good"));
    expect(readFileSync(join(project, "report.html"), "utf8")).toContain("refund-once");
  });

  // Both ways give the same files, so once is enough for these.
  if (name !== "npm pack") return;

  it("the library's types check with no @types package, and catch a mistake", async () => {
    const compilerOptions = { strict: true, module: "nodenext", target: "es2022", types: [], noEmit: true };
    writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["use.ts"] }));
    writeFileSync(
      join(project, "use.ts"),
      `import { renderReport, runSuite, type Verdict } from "smokegate";
      const report = await runSuite("cases", { onEvent: (event) => event.event === "finding" && event.message });
      export const results: [Verdict, string] = [report.verdict, await renderReport(report, "junit")];
      export const mistake: number = report.cases[0].timeline.toolCalls[0].name;`,
    );
    const { output } = await run(project, join(root, "node_modules/.bin/tsc"), ["--pretty", "false"]);
    expect(output.trim()).toMatch(
      /^use\.ts\(4,\d+\): error TS2322: Type 'string' is not assignable to type 'number'\.$/,
    );
  });

  it("the Vitest example passes the good release, and says why a bad one fails", async () => {
    const example = join(project, "example");
    cpSync(join(root, "examples/vitest"), example, { recursive: true });
    mkdirSync(join(example, "node_modules"));
    symlinkSync(join(root, "node_modules/vitest"), join(example, "node_modules/vitest"));
    const vitest = join(root, "node_modules/.bin/vitest");
    expect(await succeed(example, vitest, ["run"], await sample("good"))).toContain("1 passed");
    const { code, output } = await run(example, vitest, ["run"], await sample("wrong-amount"));
    expect(code).toBe(1);
    expect(output).toMatch(/AssertionError: ✗ refund-once.*\[ledger\]/s);
  });
});
