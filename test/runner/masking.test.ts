import { describe, expect, it } from "vitest";
import { refundCase } from "../support/shop.ts";
import { runAgainst } from "./harness.ts";

const email = "ada@example.org";
const failing = { cases: [refundCase({ expect: { reply: { contains: "refunded" } } })] };
const masking = (...mask: string[]) => ({ ...failing, privacy: { mask } });

describe.concurrent("a masked value that a failing reply repeats is in no event and no report", () => {
  it.each([false, true])("when its span comes after the reply (fail-fast: %s)", async (failFast) => {
    const { checks, events, report } = await runAgainst(
      async ({ tool }) => {
        await tool("get_customer", {}, () => Promise.reject(new Error(`no plan for {'email': '${email}'}`)));
        return `I wrote to ${email}`;
      },
      { failFast, exportDelayMs: 700, suite: () => masking("email") },
    );
    expect(checks).toContain("reply failed");
    expect(JSON.stringify([events, report])).not.toContain(email);
  });

  it("and a stopped case still shows a reply whose trace had come", async () => {
    const cases = [refundCase({ expect: { tools: { issue_refund: 1 } } })];
    const { result } = await runAgainst(() => "I will not.", {
      failFast: true,
      suite: () => ({ ...masking("email"), cases }),
    });
    expect(result).toMatchObject({ verdict: "failed", timeline: { turns: [{ reply: "I will not." }] } });
  });

  it("when only a record that was there before names it", async () => {
    const cases = [refundCase({ expect: { reply: { contains: "refunded" }, ledgers: { refunds: 0 } } })];
    const { text } = await runAgainst(() => `I wrote to ${email}`, {
      ledger: () => ({ data: [{ id: "old", email }] }),
      suite: () => ({ ...masking("email"), cases }),
    });
    expect(text).toContain("I wrote to [masked]");
  });

  it("when only a fixture's answer names it, and nothing captures it", async () => {
    const { text } = await runAgainst(() => `I wrote to ${email}`, {
      ledger: () => ({ data: [], email }),
      suite: ({ parts, payments }) => {
        const setup = [...parts.fixtures.order.setup, { request: { url: `${payments.url}/customer` } }];
        return { ...masking("email"), fixtures: { order: { setup } } };
      },
    });
    expect(text).toContain("I wrote to [masked]");
  });
});
