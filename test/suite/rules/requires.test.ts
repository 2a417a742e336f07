import { expect, test } from "vitest";
import { loadRules, loadSuite, validateSuite } from "../../../src/suite/load.ts";
import { folder } from "../../support/folder.ts";

const inputs = { env: {}, vars: {} };
const saved = (text: string) => folder({ "smoke.yaml": `version: 1\nname: shop\n${text}\n` });
const withRule = (rule: string) => saved(`tools:\n  get_order: {}\n  refund:\n    requires:\n      ${rule}`);

test.each([
  ["small: args.amount <=", "invalid CEL: Unexpected token: EOF, at character 15"],
  ["small: arg.amount <= 300", 'unknown variable "arg"; did you mean "args"?'],
  ["own: last.get_ordr.customer == user", 'unknown tool "get_ordr"; did you mean "get_order"?'],
  ["own: has(last.get_ordr)", 'unknown tool "get_ordr"'],
  ["own: last[args.tool].ok", "last must be followed by a tool's name"],
  ["small: 1 < 2", "it is constant"],
  ["small: true || args.amount < 3", "it is constant"],
  ["small: '[1].all(x, x / 0 > 1)'", "it is constant"],
  ["small: size(args.items)", "it gives int, and must give true or false"],
  ["small: args.name.shout()", "invalid CEL: found no matching overload"],
  [`small: args.amount < ${"1".repeat(2000)}`, "2000"],
])("wrong rule %# is refused with its file, line and cause", async (rule, cause) => {
  const message = await validateSuite(withRule(rule), inputs).then(String, (error) => error.message);
  expect(message).toMatch(/the suite has 1 error.*\n.*smoke\.yaml:7:\d+: /);
  expect(message).toContain(cause);
});

const ledger = "url: '${env.SHOP}/refunds?since=${since}', records: $, subject: $.order";
const withLedger = (settings = ledger, tool = "subject: $.order, ledger: refunds", more = "") =>
  saved(`tools:\n  refund: { sideEffect: true, ${tool} }\nlive:\n  ledgers:\n    refunds: { ${settings} }\n${more}`);

test.each([
  [withLedger(ledger.replace(", subject: $.order", "")), "subject"],
  [withLedger(ledger, "ledger: refunds"), "refund needs a subject"],
  [withLedger(ledger, "subject: $.order"), "no tool with sideEffect: true has ledger: refunds"],
  [withLedger(ledger.replace("${since}", "${customer}")), "unknown variable ${customer}"],
  [withLedger(ledger.replace("records", "record")), "takes no record"],
  [withLedger(`${ledger}, auth: nobody`), 'unknown auth "nobody"'],
])("a live ledger with slip %# is refused", async (path, cause) => {
  await expect(validateSuite(path, inputs)).rejects.toThrow(cause);
});

test("only a watch needs a live ledger's environment, and leave to run its command", async () => {
  const cases =
    "vars: { order: t1 }\ntestAccounts: { order: ^t }\ncases: [{ name: up, probe: { url: 'http://shop/' } }]";
  for (const [settings, need] of [
    [ledger, "${env.SHOP} is not set"],
    ["type: command, run: [list-refunds], subject: $.order", "--allow-commands"],
  ]) {
    const path = withLedger(settings, undefined, cases);
    await expect(loadRules(path, inputs, { sending: true })).rejects.toThrow(need);
    expect((await loadRules(path, inputs)).tools.refund?.ledger).toBe("refunds");
    expect((await loadSuite(path, inputs)).suite.tools.refund?.ledger).toBeUndefined();
  }
});
