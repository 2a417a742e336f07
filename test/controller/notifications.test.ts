import { expect, it, onTestFinished, vi } from "vitest";
import { Notifier } from "../../src/controller/notifications.ts";
import { settingsFrom } from "../../src/controller/settings.ts";
import { eventsBetween } from "../../src/rollout/events.ts";
import { folder } from "../support/folder.ts";
import { attempt, reading, rolledBack } from "../support/rollout-status.ts";
import { freePort, serve } from "../support/server.ts";

const { rollout } = reading("cccc", { history: [attempt(3, "cccc"), rolledBack(2, "bbbb")] });
const event = (reason: string, message = "revision bbbb was rolled back") => ({ type: "Warning", reason, message });
const flags = { jobImage: "a", listen: "127.0.0.1:0", leaseDuration: "15s" };

async function hook(handler = () => ({})) {
  const server = await serve(handler);
  onTestFinished(server.close);
  return server;
}

/** Each URL is in a file, as a mounted Secret has it. */
function notifierFor(urls: string[], events = "") {
  const home = folder(Object.fromEntries(urls.map((url, index) => [index, `${url}\n`])));
  const { webhooks } = settingsFrom({ ...flags, notify: urls.map((_, index) => `${home}/${index}${events}`) });
  const failures = [];
  const notifier = new Notifier(webhooks, (_, why) => failures.push(why));
  return { failures, flush: () => notifier.flush(), send: (...all) => notifier.notify(rollout, all) };
}

it("posts once for each wanted event, about the attempt that the event is about", async () => {
  const chat = await hook();
  const notifier = notifierFor([`${chat.url}/T0K3N`]);
  notifier.send(...eventsBetween(reading("cccc", { history: [attempt(2, "bbbb")] }).rollout.status, rollout.status));
  await notifier.flush();
  expect(chat.requests).toMatchObject([{ method: "POST", url: "/T0K3N" }]);
  expect(JSON.parse(chat.requests[0].body)).toMatchObject({
    text: expect.stringContaining("shop/agent: revision bbbb was rolled back"),
    ...{ event: "RolledBack", rollout: "agent", revision: "bbbb", step: 2, reason: "CaseFailed" },
    findings: [{ case: "refund-once", message: "found 2 refunds" }],
  });
});

it.each([
  [
    "Discord",
    "/api/webhooks/123456789012345678/T0K-3N?thread_id=1",
    (content) => ({ content, allowed_mentions: { parse: [] } }),
  ],
  ["Google Chat", "/v1/spaces/AAAA/messages?key=k&token=t", (text) => ({ text })],
  ["Slack", "/services/T0/B0/T0K3N", (text) => expect.objectContaining({ text, event: "RolledBack" })],
  [
    "Discord, at its address for Slack's form",
    "/api/webhooks/123456789012345678/T0K3N/slack",
    (text) => expect.objectContaining({ text }),
  ],
  [
    "Teams",
    "/powerautomate/automations/direct/workflows/0a1b/triggers/manual/paths/invoke?sig=s",
    (text) => {
      const body = [{ type: "RichTextBlock", inlines: [{ type: "TextRun", text }] }];
      const content = { type: "AdaptiveCard", version: "1.2", body };
      const attachments = [{ contentType: "application/vnd.microsoft.card.adaptive", content }];
      return expect.objectContaining({ type: "message", attachments });
    },
  ],
])("posts in the form that %s documents, within 2,000 characters", async (_, path, formOf) => {
  const chat = await hook();
  const notifier = notifierFor([`${chat.url}${path}`]);
  notifier.send(event("RolledBack", "@all ".repeat(500)));
  await notifier.flush();
  const text = expect.stringMatching(/^(?=.{1900,2000}$)shop\/agent: @\u200ball /);
  expect(JSON.parse(chat.requests[0].body)).toEqual(formOf(text));
});

it("tells of a degraded stable with nothing of an earlier attempt", async () => {
  const chat = await hook();
  const notifier = notifierFor([chat.url]);
  const before = reading("bbbb", { stableRevision: "aaaa", history: [rolledBack(2, "bbbb")] }).rollout.status;
  notifier.send(...eventsBetween(before, { ...before, phase: "Degraded", message: "no ready pod" }));
  await notifier.flush();
  expect(JSON.parse(chat.requests[0].body)).toEqual({
    ...{ text: "shop/agent: no ready pod", event: "Degraded", rollout: "agent", namespace: "shop" },
    ...{ revision: "aaaa", reason: "Degraded", findings: [] },
  });
});

it("by default tells of the alarm, its end and a pause for want of evidence, but not of a planned pause", async () => {
  const chat = await hook();
  const notifier = notifierFor([chat.url]);
  notifier.send(...["StableFailing", "Recovered", "Paused"].map((one) => event(one)), {
    ...event("Paused"),
    type: "Normal",
  });
  await notifier.flush();
  expect(chat.requests.map(({ body }) => JSON.parse(body).event).sort()).toEqual([
    "Paused",
    "Recovered",
    "StableFailing",
  ]);
});

it("keeps an agent's words from calling a channel or hiding a link", async () => {
  const chat = await hook();
  const notifier = notifierFor([chat.url], "=Paused");
  notifier.send(event("Paused", "<!channel> @everyone [here](https://example.com) ann@example.com"));
  await notifier.flush();
  const { text } = JSON.parse(chat.requests[0].body);
  expect(text).not.toMatch(/<!|@everyone|\]\(/);
  expect(text).toContain("ann@example.com");
});

it("lets no webhook that hangs hold up another, and keeps only so many waiting for it", async () => {
  const [stuck, chat] = [await hook(() => undefined), await hook()];
  const notifier = notifierFor([stuck.url, chat.url]);
  notifier.send(...Array(60).fill(event("RolledBack")));
  await vi.waitFor(() => expect(chat.requests).toHaveLength(60), 30_000);
  expect(notifier.failures).toEqual([]);
  notifier.send(...Array(60).fill(event("RolledBack")));
  expect(notifier.failures).toContain("100 notifications are already waiting");
});

it("says why a post failed, sends it nowhere else, and never quotes the URL", async () => {
  const elsewhere = await hook();
  const moved = await hook((_, response) => response.writeHead(307, { location: elsewhere.url }).end("T0K3N"));
  const notifier = notifierFor([`${moved.url}/T0K3N`, `http://127.0.0.1:${await freePort()}/T0K3N`, "T0K3N"]);
  notifier.send(event("Degraded"));
  await notifier.flush();
  expect(notifier.failures.sort()).toEqual([
    "it answered 307",
    "it could not be reached (ECONNREFUSED)",
    "its file holds no http or https URL",
  ]);
  expect([moved.requests.length, elsewhere.requests.length]).toEqual([1, 0]);
});

it.each([
  ["url=Rollback", /"Rollback" is not one of .*RolledBack/],
  ["https://chat.example.com/T0K3N", /^--notify: expected a file(?!.*T0K3N)/],
])("refuses --notify %s", (value, why) => {
  expect(() => settingsFrom({ ...flags, notify: [value] })).toThrow(why);
});
