import { describe, expect, it } from "vitest";
import { refundCase } from "../support/shop.ts";
import { runAgainst } from "./harness.ts";

const refundOnce = ({ refund }) => refund();

describe.concurrent("the version under test", () => {
  /** The target is the payments service, and the suite names the agent by itself. */
  const beside = (agent: object, more: object = {}, env = {}) =>
    runAgainst(refundOnce, {
      env,
      target: ({ payments }) => payments.url,
      suite: ({ parts, agent: { url } }) => ({ agent: { ...parts.agent, url: `${url}/chat`, ...agent }, ...more }),
    });

  it("has not passed when the run never talked to it", async () => {
    const { report, text } = await beside({});
    expect(report.verdict).toBe("inconclusive");
    expect(text).toContain("nothing was sent to the target");
  });

  it("is reached through a gateway that is told the target", async () => {
    expect((await beside({ headers: { "x-upstream": "${target}" } })).checks).toEqual([]);
  });

  it("is reached by any way, if it names the revision under test", async () => {
    expect((await beside({ revision: { header: "x-revision" } }, {}, { SMOKE_REVISION: "r1" })).checks).toEqual([]);
  });

  it("is reached by a URL that spells the target out", async () => {
    const { checks } = await runAgainst(refundOnce, {
      suite: ({ parts, agent }) => ({ agent: { ...parts.agent, url: `${agent.url}/chat` } }),
    });
    expect(checks).toEqual([]);
  });

  it("is not tested when only a probe reached it", async () => {
    const { report, result } = await beside(
      {},
      { cases: [refundCase(), { name: "up", probe: { url: "${target}/" } }] },
    );
    expect(report.verdict).toBe("inconclusive");
    expect(result.findings[0]?.message).toMatch(/^no conversation was sent to the target/);
  });

  it.each([
    [{}, "passed"],
    [{ SMOKE_REVISION: "r1" }, "inconclusive"],
  ])("need not be probed at a terminal, but must be in a step: %j", async (env, verdict) => {
    const { report } = await runAgainst(refundOnce, {
      env,
      suite: ({ payments }) => ({ cases: [{ name: "up", probe: { url: payments.url } }] }),
    });
    expect(report.verdict).toBe(verdict);
  });

  it("is said not to have been checked when no revision is given", async () => {
    const { result } = await runAgainst(refundOnce, {
      env: { SMOKE_REVISION: "" },
      suite: ({ parts }) => ({ agent: { ...parts.agent, revision: { header: "x-revision" } } }),
    });
    expect(result.warnings).toEqual([expect.stringContaining("agent.revision was not checked")]);
  });
});
