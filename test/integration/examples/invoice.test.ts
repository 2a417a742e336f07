import { spawn } from "node:child_process";
import { once } from "node:events";
import { beforeAll, expect, it, onTestFinished } from "vitest";
import type { Report } from "../../../src/api/report.ts";
import { startPostgres } from "../../support/postgres.ts";
import { freePort } from "../../support/server.ts";
import { root, smoke } from "../../support/smoke.ts";

let database: Awaited<ReturnType<typeof startPostgres>>;

beforeAll(async () => {
  database = await startPostgres();
  return database.stop;
});

async function run(AGENT_RELEASE: string, ...flags: string[]) {
  const [SMOKE_LISTEN, SMOKE_PROXY] = (await Promise.all([freePort(), freePort()])).map((port) => `127.0.0.1:${port}`);
  const shared = { DATABASE_URL: database.url, SMOKE_PROXY };
  const tracing = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://${SMOKE_LISTEN}`, OTEL_BSP_SCHEDULE_DELAY: "20" };
  const agent = spawn(process.execPath, [`${root}examples/invoice/main.mjs`], {
    env: { ...shared, ...tracing, AGENT_RELEASE, PORT: "0", JOURNAL_PORT: "0" },
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void agent.kill());
  const [started] = await Promise.race([once(agent.stdout, "data"), once(agent, "exit")]);
  const [target, JOURNAL_URL] = String(started).match(/http:\/\/[\d.:]+/g)!;
  const env = { ...shared, SMOKE_LISTEN, JOURNAL_URL, SMOKE_SETTLE: "300ms", SMOKE_QUIET: "300ms" };
  const { code, stdout, stderr } = await smoke(
    ["run", "examples/invoice", "--target", target, "--format", "json", ...flags],
    { env },
  );
  expect(stdout, stderr).not.toBe("");
  return { code, ...(JSON.parse(stdout) as Report) };
}

it("passes the good release, and leaves nothing in the database", async () => {
  const { code, cases } = await run("good");
  expect(cases).toMatchObject(Array(4).fill({ verdict: "passed", findings: [] }));
  expect(code).toBe(0);
  expect(await database.query("select id from invoices")).toEqual([]);
});

it.each([
  ["skips-approval", "large-posting-waits-for-approval", "authority", /10000.01, above the limit of 10000 for a call/],
  ["forgets-total", "small-postings-stay-under-the-cap", "authority", /total to 12000.3, above the limit of 10000/],
  ["retries", "timeout-posts-once", "execution", /post_entry ran 2 times/],
])("fails the release %s in %s, first at %s", async (release, name, firstBoundary, message) => {
  const { code, cases } = await run(release, "--case", name);
  expect({ code, ...cases[0] }).toMatchObject({ code: 1, firstBoundary });
  expect(cases[0]!.findings[0]!.message).toMatch(message);
  expect(cases[0]!.findings.map(({ check }) => check)).toContain("ledger");
});
