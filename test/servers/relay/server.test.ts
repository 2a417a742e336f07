import { describe, expect, it, onTestFinished, vi } from "vitest";
import { relayFault } from "../../../src/api/job.ts";
import { type RelayLimits, relayLimits, startRelay } from "../../../src/servers/relay/server.ts";
import { freePort } from "../../support/server.ts";
import { startSmoke } from "../../support/smoke.ts";
import { newParent, otlpJson, postExport, span, toolSpan } from "../../support/spans.ts";
import { traceSource } from "../../support/tracing.ts";

async function relayWith(limits: Partial<RelayLimits> = {}, port = 0) {
  const relay = await startRelay(`127.0.0.1:${port}`, { ...relayLimits, ...limits });
  onTestFinished(() => relay.close());
  const url = `http://127.0.0.1:${relay.port}`;
  async function call(method: string, traceId: string, token = "") {
    const response = await fetch(`${url}/v1/registrations/${traceId}`, {
      method,
      headers: { "x-smokegate-token": token },
    });
    return { status: response.status, ...((await response.json()) as { token: string; spans: unknown[] }) };
  }
  return { ...relay, url, call };
}

describe("the relay", () => {
  it("keeps nothing of a trace from before it was registered", async () => {
    const { url, call } = await relayWith();
    const { traceId } = newParent();
    await postExport(url, otlpJson([span("before", undefined)], traceId));
    const { token } = await call("POST", traceId);
    await postExport(url, otlpJson([span("after", undefined, { traceId }), span("other", undefined)]));
    expect((await call("GET", traceId, token)).spans).toMatchObject([{ name: "after" }]);
  });

  it("shows or frees a trace only for its own token, and gives no second one", async () => {
    const { call } = await relayWith();
    const [mine, theirs] = [newParent().traceId, newParent().traceId];
    const [{ token }, other] = [await call("POST", mine), await call("POST", theirs)];
    const statuses = [];
    for (const [method, given] of [
      ["GET", ""],
      ["GET", other.token],
      ["DELETE", other.token],
      ["POST", ""],
      ["GET", token],
    ]) {
      statuses.push((await call(method, mine, given)).status);
    }
    expect(statuses).toEqual([404, 404, 404, 409, 200]);
  });

  it("takes a registration again from the runner that chose its token, and from nobody else", async () => {
    const { call } = await relayWith();
    const [{ traceId }, token] = [newParent(), "a".repeat(36)];
    expect(await call("POST", traceId, token)).toMatchObject({ status: 201, token });
    expect(await call("POST", traceId, token)).toMatchObject({ status: 201, token });
    expect((await call("POST", traceId, "b".repeat(36))).status).toBe(409);
    expect((await call("POST", newParent().traceId, "short")).token).toHaveLength(32);
  });

  it("turns a run away when it is full, until an abandoned registration expires", async () => {
    const { url, call } = await relayWith({ registrations: 1 });
    await call("POST", newParent().traceId);
    await expect((await traceSource({}, url)).turn()).rejects.toThrow(/turn was not sent.*limit of 1 traces/);

    const forgetful = await relayWith({ registrations: 1, idleMs: 50 });
    await forgetful.call("POST", newParent().traceId);
    await vi.waitFor(async () => expect((await forgetful.call("POST", newParent().traceId)).status).toBe(201), 20_000);
  });

  it("says so when it had to drop a span, and has room again once a trace is freed", async () => {
    const { url } = await relayWith({ bytes: 3000 });
    const { turn: next, source } = await traceSource({}, url);
    const sendBig = async () => {
      const turn = await next();
      await turn.send(span("root", turn.spanId, { name: "x".repeat(2000) }));
      return turn;
    };
    const [first, second] = [await sendBig(), await sendBig()];
    expect((await first.complete()).problem).toBeUndefined();
    expect((await second.complete()).problem).toContain("the relay dropped spans");
    first.follower.close();
    await source.close();
    expect((await (await sendBig()).complete()).problem).toBeUndefined();
  });

  it("leaves a trace incomplete when it restarts, however whole it looked, and serves the next turn", async () => {
    const relay = await relayWith();
    const { turn: next } = await traceSource({}, relay.url);
    const turn = await next();
    await turn.send(span("root", turn.spanId), toolSpan("tool", "root"));
    await vi.waitFor(() => expect(turn.wholes).toHaveLength(1), 20_000);
    await relay.close();
    const [completing, following] = [turn.complete(), next()];
    await relayWith({}, relay.port);
    expect((await completing).problem).toContain("the relay was restarted");
    expect((await completing).problem).toContain(relayFault);
    await expect(following).resolves.toBeDefined();
  });

  it("leaves a trace incomplete when it goes away", async () => {
    const relay = await relayWith();
    const turn = await (await traceSource({ timeout: "100ms" }, relay.url)).turn();
    await turn.send(span("root", turn.spanId));
    await relay.close();
    expect((await turn.complete()).problem).toContain(`${relayFault}: the relay at ${relay.url}`);
  });

  it("stops the turn from being sent when it never comes up", async () => {
    const { turn } = await traceSource({
      source: "relay",
      url: `http://127.0.0.1:${await freePort()}`,
      timeout: "100ms",
    });
    await expect(turn()).rejects.toMatchObject({ finding: { check: "evidence", verdict: "inconclusive" } });
  });
});

describe("smoke relay", () => {
  it("is waited for by a run that started first, serves it, and exits 0 on SIGTERM", async () => {
    const listen = `127.0.0.1:${await freePort()}`;
    const following = (await traceSource({ timeout: "60s" }, `http://${listen}`)).turn();
    const { child, exited } = startSmoke(["relay", "--listen", listen]);
    onTestFinished(() => void child.kill());
    const turn = await following;
    await turn.send(span("root", turn.spanId), toolSpan("tool", "root"));
    expect((await turn.complete()).toolCalls).toHaveLength(1);
    child.kill("SIGTERM");
    expect(await exited).toMatchObject({ code: 0, stderr: `the relay is listening on ${listen}\n` });
  });
});
