import { XMLParser } from "fast-xml-parser";
import { describe, expect, it } from "vitest";
import { renderLiveReport } from "../../src/reports/live/index.ts";
import { many, scanned, turn } from "../support/live.ts";

const formats = ["pretty", "json", "html", "markdown", "junit"] as const;
const rendered = (report: ReturnType<typeof scanned>) =>
  Promise.all(formats.map((format) => renderLiveReport(report, format)));
const twice = (args: object, conversation = "c") =>
  turn({ conversation, calls: [{ args, error: "timed out" }, { args }] });

describe("a live report", () => {
  it("opens on the harmful conversation's timeline, and then plots each signal for both revisions", async () => {
    const page = await renderLiveReport(
      scanned([turn({ revision: "v1" }), twice({ order: "A" })], { compared: true }),
      "html",
    );
    expect(page).toMatch(
      /<details class="case failed" id="conversation-1" open>.*class="timeline".*class="panel plots"/s,
    );
    expect(page).toMatch(
      /<h3>toolErrors<\/h3>.*?rate stable.*?width:0\.0%.*?rate candidate.*?width:100\.0%.*?1 \(100%\)/s,
    );
  });

  it("counts all who were harmed by revision and by tool before anything else, and lists those that stable shares", async () => {
    const turns = many(30, (order) =>
      turn({
        conversation: `c${order}`,
        revision: order % 2 ? "v1" : "v2",
        calls: many(2, () => ({ args: { order } })),
      }),
    );
    const page = await renderLiveReport(scanned(turns, { compared: true }), "html");
    expect(page).toContain("30 conversations judged, 30 harmed (15 by the candidate)");
    expect(page).toMatch(
      /stable v1.*candidate v2.*refund: duplicate<\/th><td>15 \(100%\)<\/td><td>15 \(100%\).*<details/s,
    );
    expect(new Set(page.match(/conversation c\d+, revision v\d/g)).size).toBe(30);
  });

  it("says why a conversation has no timeline", async () => {
    const turns = many(3, (order) => twice({ order }, `c${order}`));
    const page = await renderLiveReport(scanned(turns, { limits: { timelines: 2 } }), "html");
    expect([page.match(/class="timeline"/g)?.length, page.match(/It has no timeline, since/g)?.length]).toEqual([2, 1]);
  });

  it("numbers both calls of a finding, and keeps them however long the timeline", async () => {
    const lookups = many(150, () => ({ tool: "lookup" }));
    const report = scanned([turn({ calls: [...lookups, {}, ...lookups, {}, ...lookups], took: 30_000 })]);
    const [pretty, , page] = await rendered(report);
    expect(page!.match(/refund<\/span><b class="number failed"/g)).toHaveLength(2);
    expect(pretty!.match(/tool +refund/g)).toHaveLength(2);
  });

  it("leaves masked fields and credentials out of every format", async () => {
    const args = { order: "jane@example.com", api_key: "sk-1234567890abcdef" };
    const report = scanned([twice(args, "jane@example.com")], { suite: { privacy: { mask: ["order"] } } });
    for (const text of await rendered(report)) {
      expect(text).toContain("refund ran again for [masked]");
      expect(text).not.toMatch(/jane|sk-123/);
    }
  });

  it("holds no argument, subject or error where conversations are to be omitted", async () => {
    const calls = [{ args: { order: "ord_77" }, error: "ord_77 timed out" }, { args: { order: "ord_77" } }];
    const report = scanned([turn({ calls })], { suite: { privacy: { conversations: "omit" } } });
    for (const text of await rendered(report)) {
      expect(text).toContain("refund ran again for one subject");
      expect(text).not.toContain("ord_77");
    }
  });

  it("keeps a customer's text as text", async () => {
    const [pretty, , page] = await rendered(scanned([twice({ order: "<script>" }, "<img>\u001b[2J")]));
    expect(page).not.toMatch(/<script|<img/);
    expect(pretty).not.toContain("\u001b");
  });

  it("is never green in JUnit when nothing was judged", async () => {
    const parsed = new XMLParser({ ignoreAttributes: false }).parse(await renderLiveReport(scanned([]), "junit"));
    expect(parsed.testsuites).toMatchObject({ "@_tests": "1", "@_errors": "1" });
  });
});
