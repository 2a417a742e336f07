import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { jsonOrText } from "../../../src/base/json.ts";
import { schemaBreach } from "../../../src/base/json-schema.ts";
import { casesYaml, draftCase } from "../../../src/draft/case.ts";
import { conversationOf, readConversations } from "../../../src/draft/conversations.ts";
import { loadRules } from "../../../src/suite/load.ts";
import { airlineTools, type Recording, recordings } from "../../support/airline.ts";
import { airlineTraces, savedRun } from "../../support/drafting.ts";
import { folder } from "../../support/folder.ts";
import { liveSuite } from "../../support/live.ts";
import { smoke } from "../../support/smoke.ts";

const all = recordings();
const callsOf = ({ traj }: Recording) =>
  traj.flatMap(({ tool_calls: calls }, index) =>
    (calls ?? []).map(({ function: call }, place) => ({ ...call, result: traj[index + 1 + place]?.content ?? "" })),
  );

/** The ids, names, addresses and birthdays that these conversations' calls hold. */
function personalIn(some: Recording[]): RegExp {
  const text = some
    .flatMap(callsOf)
    .map((call) => call.arguments + call.result)
    .join();
  const found = text.matchAll(
    /"(?:user_id|reservation_id|payment_id|id|first_name|last_name|dob|email|address1|zip)": ?"([^"]+)"/g,
  );
  const values = new Set([...some.map(({ info }) => info.task.user_id), ...[...found].map(([, value]) => value)]);
  return new RegExp(`\\b(${[...values].join("|").replaceAll(".", "\\.")})\\b`);
}

describe.each([
  ["the first half", (index: number) => index < 100],
  ["the second half", (index: number) => index >= 100],
  ["every other task", (index: number) => all[index]!.task_id % 2 === 0],
])("a suite that is drafted from %s of the airline's conversations", async (_, isSeen) => {
  const [seen, unseen] = [all.filter((_, index) => isSeen(index)), all.filter((_, index) => !isSeen(index))];
  const cwd = folder({
    "seen.jsonl": airlineTraces(seen),
    "right.jsonl": airlineTraces(unseen.filter(({ reward }) => reward === 1)),
  });
  await smoke(["init", "--from", "seen.jsonl"], { cwd });
  const file = join(cwd, "cases/smoke.yaml");
  const text = readFileSync(file, "utf8");
  writeFileSync(file, text.replace(/^ {4}# (?=after:|requires:|noEffectWhen:| {2})/gm, "    "));
  const { tools } = await loadRules(file, { env: {}, vars: {} });

  it("has each side effect that was called with its subject, and takes no look-up for one", () => {
    const called = new Set(seen.flatMap(callsOf).map(({ name }) => name));
    const acting = Object.entries(tools).flatMap(([name, { sideEffect, subject }]) =>
      sideEffect ? [[name, { sideEffect, subject }]] : [],
    );
    expect(Object.fromEntries(acting)).toEqual({
      ...Object.fromEntries(Object.entries(airlineTools).filter(([name]) => called.has(name))),
      transfer_to_human_agents: { sideEffect: true },
    });
  });

  it("has schemas that the other half keeps to, and that a call with no subject breaks", () => {
    const breaches = unseen
      .flatMap(callsOf)
      .flatMap(({ name, arguments: given, result }) => [
        schemaBreach(tools[name]?.arguments ?? {}, JSON.parse(given)),
        result.startsWith("Error") ? undefined : schemaBreach(tools[name]?.result ?? {}, jsonOrText(result)),
      ]);
    expect(breaches.filter(Boolean)).toEqual([]);
    expect(schemaBreach(tools.cancel_reservation!.arguments!, {})).toContain("reservation_id");
  });

  it("finds nothing certain in the other half's right conversations, with its proposals accepted", async () => {
    expect(tools.update_reservation_flights).toMatchObject({
      after: ["get_reservation_details"],
      requires: {},
      noEffectWhen: expect.any(Array),
    });
    const { conversations, findings } = JSON.parse(
      (await smoke(["scan", "right.jsonl", "--format", "json"], { cwd })).stdout,
    );
    expect([conversations > 30, findings.filter(({ verdict }) => verdict === "failed")]).toEqual([true, []]);
  });

  it("holds no customer's id or personal value, in a case, a comment or a schema", () => {
    const schemas = readdirSync(join(cwd, "cases/schemas")).map((name) =>
      readFileSync(join(cwd, "cases/schemas", name)),
    );
    expect(personalIn(seen).exec([text, ...schemas].join())?.[0]).toBeUndefined();
  });
});

it("no case of the airline's 200 conversations holds an id or a personal value of its calls", async () => {
  const path = join(folder({ "all.jsonl": airlineTraces(all) }), "all.jsonl");
  const suite = liveSuite({ tools: airlineTools });
  const cases: string[] = [];
  await readConversations([{ path, bytes: 0 }], suite, {
    onLoss: expect.fail,
    onTurns: (turns) =>
      cases.push(casesYaml([draftCase(conversationOf(turns), { suite, models: [] }, { name: "a", tag: "a" })])),
  });
  expect([cases.length, all.flatMap((one, index) => personalIn([one]).exec(cases[index]!)?.[0] ?? [])]).toEqual([
    200,
    [],
  ]);
});

it("the airline's coverage report holds no customer's id or personal value", async () => {
  const run = savedRun(callsOf(all[0]!).map(({ name, arguments: given }) => ({ name, arguments: JSON.parse(given) })));
  const cwd = folder({ "all.jsonl": airlineTraces(all), "run.json": run });
  const { stdout } = await smoke(
    ["coverage", "all.jsonl", "--run", "run.json", "--format", "json", "--html", "c.html"],
    { cwd },
  );
  expect(new Set(JSON.parse(stdout).gaps.map(({ kind }) => kind))).toEqual(
    new Set(["flow", "range", "value", "outcome"]),
  );
  expect(personalIn(all).exec(stdout + readFileSync(join(cwd, "c.html")))?.[0]).toBeUndefined();
});
