import { clip, printable } from "../base/text.ts";

export interface Notification {
  text: string;
  [field: string]: unknown;
}

/** Discord's limit, which is the lowest. */
const maxCharacters = 2000;

/** The services that refuse or drop our own form, by the path of their webhooks. Slack takes it as it is. */
const forms: readonly { path: RegExp; bodyOf(notification: Notification): object }[] = [
  // Discord
  {
    path: /^\/api(\/v\d+)?\/webhooks\/\d{16,}\/[\w-]+\/?$/,
    bodyOf: ({ text }) => ({ content: text, allowed_mentions: { parse: [] } }),
  },
  // Google Chat
  { path: /^\/v1\/spaces\/[^/]+\/messages$/, bodyOf: ({ text }) => ({ text }) },
  // Teams' Workflows. A Logic App that reads our own fields has the same path, so they stay.
  {
    path: /\/triggers\/[^/]+\/paths\/invoke$/,
    bodyOf: (notification) => ({ ...notification, type: "message", attachments: [cardOf(notification.text)] }),
  },
];

/** What to post to this webhook. */
export function bodyFor(url: string, notification: Notification): object {
  const safe = { ...notification, text: forChat(notification.text) };
  return forms.find(({ path }) => path.test(new URL(url).pathname))?.bodyOf(safe) ?? safe;
}

/** A TextRun, unlike a TextBlock, is not read as Markdown. */
function cardOf(text: string): object {
  const body = [{ type: "RichTextBlock", inlines: [{ type: "TextRun", text }] }];
  return {
    contentType: "application/vnd.microsoft.card.adaptive",
    content: { type: "AdaptiveCard", version: "1.2", body },
  };
}

/** A finding may quote an agent. A space of no width keeps its words from becoming a link or calling a channel. */
function forChat(text: string): string {
  return clip(printable(text).replace(/<(?=\S)|(?<!\w)@(?=\w)|\](?=\()/g, "$&\u200b"), maxCharacters);
}
