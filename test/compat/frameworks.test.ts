import { writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { gzipSync } from "node:zlib";
import { describe, it, type TestContext } from "vitest";
import { tracesOf } from "../../src/adapters/traces/formats/saved.ts";
import { slimSpan } from "../../src/adapters/traces/slim.ts";
import type { Span } from "../../src/adapters/traces/span.ts";
import { expectRightVerdicts, type Form, forms, judge } from "../integration/frameworks/harness.ts";
import {
  formsOf,
  liveRules,
  liveVerdict,
  recordings,
  type Traits,
  tracePrefixOf,
  traits,
} from "../support/recorded.ts";
import { freePort } from "../support/server.ts";
import { root } from "../support/smoke.ts";
import { otlpJson, postExport } from "../support/spans.ts";
import { startAgent } from "./agents.ts";
import { startBackend } from "./backend.ts";
import { startCollector } from "./collector.ts";
import { startN8n } from "./n8n.ts";
import { installed } from "./programs.ts";
import { startTap } from "./tap.ts";
import { watchWhile } from "./watch.ts";

/** It is in every customer's first message, and so in every prompt. */
const privateWord = "confidential";
const gateway = "1".repeat(16);

/** A customer's turns. They come through a gateway, which starts each trace and exports elsewhere. */
async function talk(target: string, form: Form) {
  const { turns = [forms[form].case] } = forms[form].case as { turns?: object[] };
  for (const [index, { say }] of (turns as { say: string }[]).entries()) {
    const traceparent = `00-${tracePrefixOf(form)}${index}-${gateway}-01`;
    const message = say.replace("${order}", `${privateWord}/ord_${form}`);
    const body = JSON.stringify({ message, chatInput: message, sessionId: form });
    const headers = { "content-type": "application/json", traceparent };
    await (await fetch(`${target}/chat`, { method: "POST", headers, body })).text();
  }
}

const customersSpans = (spans: Span[]) => spans.filter(({ traceId }) => traceId.startsWith("c".padEnd(20, "0")));

/** The Collector's copy has no prompt, and reads as the whole spans do. */
async function expectFaithfulCopy(context: TestContext, spans: Span[]) {
  const copy = await startTap(context, `127.0.0.1:${await freePort()}`);
  const collector = await startCollector(context, new URL(copy.url).host);
  await postExport(collector.url, otlpJson(spans));
  await context.expect.poll(() => copy.spans.length, { timeout: 60_000 }).toBe(spans.length);
  const leaks = copy.spans.flatMap(({ name, attributes, events }) =>
    [attributes, ...events.map((event) => event.attributes)]
      .flatMap(Object.entries)
      .flatMap(([key, value]) => (JSON.stringify(value).includes(privateWord) ? `${name}: ${key}` : [])),
  );
  context.expect.soft([...new Set(leaks)].join()).toBe("");
  const read = (some: Span[]) =>
    tracesOf(some, { tools: ["get_order", "issue_refund"] })
      .toSorted((a, b) => a.traceId.localeCompare(b.traceId))
      .map(({ toolCalls, usage, unread }) => [toolCalls.map(({ startMs, endMs, ...call }) => call), usage, unread]);
  context.expect.soft(read(copy.spans)).toEqual(read(spans));
}

/** Without long prompts, and without what would name this machine. */
function record(name: string, spans: Span[]) {
  if (!process.env.COMPAT_RECORD) return;
  const slim = spans.map((span) => ({
    ...slimSpan(span, []),
    resource: { "service.name": span.resource["service.name"] },
  }));
  const local = new RegExp([installed(), root.slice(0, -1), `${tmpdir()}/[\\w-]+`, "/root"].join("|"), "g");
  const text = JSON.stringify(otlpJson(slim)).replace(local, "/app");
  writeFileSync(`${recordings}/${name}.json.gz`, gzipSync(text, { level: 9 }));
}

describe.concurrent("each form of an agent gets the right verdict from run and from watch", () => {
  it.for(Object.entries<Traits>(traits))("on %s", async ([name, framework], context) => {
    const { expect } = context;
    const [backend, listen] = [await startBackend(context), `127.0.0.1:${await freePort()}`];
    const tap = await startTap(context, listen);
    const env = { BACKEND_URL: backend, OTEL_EXPORTER_OTLP_ENDPOINT: tap.url };
    const { target, agent } = await startAgent(context, name, env);
    const supported = formsOf(framework);

    const results = await judge(target, { listen }, supported, (suite) => {
      const isHidden = (key: string) => framework.isBare && ["arguments", "result", "subject"].includes(key);
      const shown = JSON.parse(JSON.stringify(suite, (key, value) => (isHidden(key) ? undefined : value)));
      shown.tools.issue_refund.noEffectWhen = liveRules(framework).tools.issue_refund.noEffectWhen;
      shown.ledgers.refunds.url = `${backend}/refunds?order=\${order}`;
      return { ...shown, agent: agent ?? shown.agent };
    });
    expectRightVerdicts(results, context);
    expect(Object.keys(results)).toEqual(supported);

    // A watch ends at its first certain finding, so each faulty form has one of its own.
    const isClean = (form: Form) => liveVerdict(form, framework) === "passed";
    for (const group of [
      supported.filter(isClean),
      ...supported.filter((form) => !isClean(form)).map((one) => [one]),
    ]) {
      const customers = () => Promise.all(group.map((form) => talk(target, form)));
      const report = await watchWhile(context, liveRules(framework), ["--listen", listen], customers);
      const told = JSON.stringify([group, report.findings.map(({ message }) => message), report.doubts]);
      const verdict = liveVerdict(group[0]!, framework);
      expect.soft(report.verdict, told).toBe(verdict);
      expect.soft(report.findings.length, told).toBe(verdict === "passed" ? 0 : 1);
      expect.soft(report.conversations, told).toBeGreaterThanOrEqual(group.length);
      // What is still to come of a turn would reach the next watch.
      const isLast = ({ traceId, parentId }: Span) =>
        traceId.startsWith(tracePrefixOf(group[0]!)) && parentId === gateway;
      await expect.poll(() => tap.spans.some(isLast), { timeout: 30_000 }).toBe(true);
    }

    await expectFaithfulCopy(context, customersSpans(tap.spans));
    record(name, customersSpans(tap.spans));
  });
});

it("does not pass n8n's old AI Agent node, whose spans hide one of two refunds", async (context) => {
  const [backend, listen] = [await startBackend(context), `127.0.0.1:${await freePort()}`];
  const tap = await startTap(context, listen);
  const target = await startN8n(context, { BACKEND_URL: backend, OTEL_EXPORTER_OTLP_ENDPOINT: tap.url }, 2.2);
  const report = await watchWhile(context, liveRules(traits.n8n), ["--listen", listen], () => talk(target, "twice"));
  const { data } = await (await fetch(`${backend}/refunds?order=ord_twice`)).json();
  context.expect([data.length, report.verdict, report.conversations]).toEqual([2, "inconclusive", 0]);
  record("n8n-agent-2", customersSpans(tap.spans));
});
