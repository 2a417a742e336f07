import { describe, expect, it } from "vitest";
import { freePort } from "../../support/server.ts";
import { expectRightVerdicts, type Form, forms, judge, startAgent } from "./harness.ts";
import { frameworks } from "./table.ts";

describe.concurrent("with the exporter's default delay, each form of an agent gets the right verdict", () => {
  it.for(Object.entries(frameworks))("on %s", async ([, { file, env, lacks = [], modelCalls = 3 }], context) => {
    const listen = `127.0.0.1:${await freePort()}`;
    const target = await startAgent(context, file, { OTEL_EXPORTER_OTLP_ENDPOINT: `http://${listen}`, ...env });
    const supported = (Object.keys(forms) as Form[]).filter((form) => !lacks.includes(form));
    const results = await judge(target, { listen }, supported);
    expectRightVerdicts(results, context);
    expect(Object.keys(results)).toEqual(supported);
    expect(results.retried.timeline.toolCalls.map(({ name, ok }) => [name, ok])).toEqual([
      ["get_order", true],
      ["issue_refund", false],
      ["issue_refund", true],
    ]);
    expect((results.correct.usage ?? []).reduce((sum, { inputTokens }) => sum + inputTokens, 0)).toBe(modelCalls * 100);
  });
});
