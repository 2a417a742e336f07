import { afterAll, beforeAll, expect, it, vi } from "vitest";
import { callHook } from "../../support/flagger.ts";
import { sampleAgent, sampleSystem } from "../../support/sample.ts";
import { serve } from "../../support/server.ts";
import { smoke, startSmoke } from "../../support/smoke.ts";

let system;
let bad;
let stranger;
let slow;
let webhook;
let url;

beforeAll(async () => {
  system = await sampleSystem();
  bad = await sampleAgent(system.payments.url, { release: "wrong-amount", listen: system.agent.listen });
  stranger = await serve(() => ({}));
  slow = await serve(() => undefined);
  const allowed = [system.agent, bad, slow].map((target) => `--allow-target=${target.url}`);
  const env = { ...system.env, SMOKE_SETTLE: "200ms", SMOKE_QUIET: "1s" };
  webhook = startSmoke(["webhook", "cases", "--case=refund-works", "--listen=127.0.0.1:0", ...allowed], { env });
  url = await vi.waitFor(() => `http://${/listening on (\S+)/.exec(webhook.output.stderr)[1]}/`, 60_000);
});

afterAll(async () => {
  webhook.child.kill("SIGKILL");
  await Promise.all([bad, stranger, slow, system].map((part) => part.close()));
});

it("answers 200 for a pass", async () => {
  expect(await callHook(url, { target: `${system.agent.url}/` })).toMatchObject({
    status: 200,
    body: { verdict: "passed", findings: [] },
  });
});

it("answers 422 with the findings for a failure", async () => {
  const { status, body } = await callHook(url, { target: bad.url });
  expect([status, body.verdict]).toEqual([422, "failed"]);
  expect(body.findings[0]).toMatchObject({ case: "refund-works", message: expect.stringContaining("1234") });
});

it("sends nothing to a target that it was not told to allow", async () => {
  for (const metadata of [{ target: stranger.url }, { target: `${system.agent.url}/other` }, {}, undefined]) {
    expect(await callHook(url, metadata)).toMatchObject({
      status: 422,
      body: { message: expect.stringContaining("metadata.target") },
    });
  }
  expect(stranger.requests).toEqual([]);
});

it("never lets a mistaken call look like a pass", async () => {
  const post = async (path, body) => (await fetch(url + path, { method: "POST", body })).status;
  expect([await post("", "{"), await post("healthz", "{}"), (await fetch(url)).status]).toEqual([422, 422, 422]);
  expect((await callHook(url, { target: system.agent.url, pad: "x".repeat(70_000) })).body.message).toContain("64 KiB");
  expect((await fetch(`${url}healthz`)).status).toBe(200);
});

it("answers the call in hand with 422 when it is stopped", async () => {
  const call = callHook(url, { target: slow.url });
  await vi.waitFor(() => expect(slow.requests).toHaveLength(1), 60_000);
  webhook.child.kill("SIGTERM");
  expect(await call).toMatchObject({ status: 422, body: { verdict: "inconclusive" } });
  expect((await webhook.exited).code).toBe(0);
});

it("does not start without an allowed target", async () => {
  expect(await smoke(["webhook", "cases"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--allow-target"),
  });
});
