import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { Scope } from "../../../src/suite/variables.ts";
import { folder } from "../../support/folder.ts";
import { ledgersOf, never } from "../../support/ledger.ts";
import { loadWith, refundCase, withCase } from "../../support/suite.ts";

const scopeIn = (commandFolder?: string) =>
  Scope.of({ testAccounts: {}, vars: {}, commandFolder }, { env: { PATH: process.env.PATH, FLAG: "-x" }, vars: {} });
const sh = (script: string, ...args: string[]) => ["sh", "-c", script, "sh", ...args];

function read(run: string[], { cwd = folder(), values = {}, signal = never, ...config } = {}) {
  const ledger = ledgersOf({ only: { type: "command", run, ...config } }).byName.get("only")!;
  return ledger.resolve(scopeIn(cwd).with(values)).read(signal);
}

/** One that has ended stays a zombie where nothing reaps orphans. */
function isRunning(pid: number) {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

test("a command runs in the suite's folder, and `records` and `id` pick from what it prints", async () => {
  const cwd = folder({ "out.json": '{"rows": [{"key": 7}]}' });
  expect(await read(["cat", "out.json"], { cwd, records: "$.rows", id: "$.key" })).toEqual([
    { id: "7", data: { key: 7 } },
  ]);
});

test("a value is one argument, no shell reads it, and it is in the environment", async () => {
  const said = "a b; $(echo c) * 'd'";
  const script = `printf '[{"id": %s, "argument": "%s", "env": "%s"}]' $# "$1" "$said"`;
  const [record] = await read(sh(script, "${said}"), { values: { said } });
  expect(record.data).toEqual({ id: 1, argument: said, env: said });
});

test.each([
  [["tool", "${said}"], "would be read as an option"],
  [["tool", "${empty}${said}"], "would be read as an option"],
  [["tool", "--${word}"], "would be read as an option"],
  [["${word}"], "names the program"],
])("a value cannot choose an option or the program in %j", (line, why) => {
  expect(() => scopeIn(".").with({ said: "--delete", word: "delete", empty: "" }).command(line)).toThrow(why);
});

test("a value may start with a dash after -- or an option's name", () => {
  const { line } = scopeIn(".").with({ n: "-5" }).command(["tool", "${env.FLAG}", "--min=${n}", "--", "${n}"]);
  expect(line).toEqual(["tool", "-x", "--min=-5", "--", "-5"]);
});

test.each([
  [["true"], /printed no JSON .* must print \[\]/],
  [["echo", "NULL"], /other text in place of JSON: NULL/],
  [["echo", "null"], /no list of records at \$/],
  [["echo", '[{"id": 1}'], /other text/],
  [["echo", '{"error": "denied"}'], /reported an error: denied/],
  [sh("echo []; exit 3"), /sh exited 3/],
  [sh("echo []; kill -9 $$"), /ended by SIGKILL/],
  [["yes"], /yes printed more than the limit of 8 MiB/],
  [["./absent"], /could not be started: no such file/],
])("the ledger of %j is unreadable", async (run, why) => {
  await expect(read(run)).rejects.toThrow(why);
});

test("an answer that says there is more is unreadable", async () => {
  await expect(read(["echo", '{"data": [], "has_more": true}'], { records: "$.data" })).rejects.toThrow("has_more");
});

test.each([
  ["hangs", "wait", /did not finish within 2 s/],
  ["floods", "yes >&2", /more than the limit/],
  ["ends", "echo done", /other text/],
])("a command that %s leaves no child running", async (_, rest, why) => {
  const cwd = folder();
  const timeout = rest === "wait" ? "2s" : "60s";
  await expect(read(sh(`sleep 100 & echo $! > pid; ${rest}`), { cwd, timeout })).rejects.toThrow(why);
  await vi.waitFor(() => expect(isRunning(Number(readFileSync(join(cwd, "pid"), "utf8")))).toBe(false), 10_000);
});

test("a suite with a command is refused unless commands are allowed, or nothing will run", async () => {
  const ledger = { ledgers: { refunds: { type: "command", run: ["cat", "${order}.json"] } } };
  for (const sections of [ledger, withCase({ expect: { ...refundCase.expect, command: ["true"] } })]) {
    expect((await loadWith(sections)).errors).toEqual([expect.stringContaining("pass --allow-commands")]);
    expect((await loadWith(sections, { allowCommands: true })).suite.commandFolder).toBeDefined();
    expect((await loadWith(sections, { sending: false })).suite.commandFolder).toBeUndefined();
  }
  expect(() => scopeIn().command(["true"])).toThrow("does not allow commands");
});
