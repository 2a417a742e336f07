import { findFiles } from "../adapters/traces/formats/files.ts";
import type { Inputs, Suite } from "../api/suite/suite.ts";
import { UsageError } from "../base/errors.ts";
import { collectOften } from "../base/heap.ts";
import { formatSize } from "../base/text.ts";
import { isSuiteTrace } from "../base/trace-id.ts";
import { type Conversation, conversationOf, readConversations } from "../draft/conversations.ts";
import { advice } from "../draft/to-case.ts";
import { assemble } from "../suite/assemble.ts";
import { checkSuite, loadRules } from "../suite/load.ts";
import { statusLine } from "./live.ts";

const maxLosses = 20;

/** Hands over customers' conversations. It gives what could not be read, and what the traces lack. */
export async function readCustomers(
  paths: readonly string[],
  suite: Suite | undefined,
  take: (conversation: Conversation) => void,
): Promise<{ losses: string[]; lacks: string[] }> {
  collectOften();
  const [files, line, losses] = [await findFiles(paths), statusLine(), [] as string[]];
  const total = files.reduce((sum, { bytes }) => sum + bytes, 0);
  const seen = { bytes: 0, losses: 0, calls: false, arguments: false, words: false };
  await readConversations(files, suite, {
    onLoss(problem): void {
      if (seen.losses++ < maxLosses) losses.push(`could not read ${problem}`);
    },
    onBytes(count): void {
      seen.bytes += count;
      line.show(() => `Reading: ${formatSize(seen.bytes)}${seen.bytes <= total ? ` of ${formatSize(total)}` : ""}`);
    },
    onTurns(turns): void {
      const conversation = conversationOf(turns);
      if (isSuiteTrace(conversation.traceId)) return;
      seen.calls ||= conversation.calls.length > 0;
      seen.arguments ||= conversation.calls.some((call) => call.arguments !== undefined);
      seen.words ||= conversation.said.some(Boolean);
      take(conversation);
    },
  }).finally(line.clear);
  if (seen.losses > maxLosses) losses.push(`could not read ${seen.losses - maxLosses} more`);
  if (!seen.calls)
    throw new UsageError([`${advice.calls}. Traces of a suite's own runs are left out`, ...losses].join("\n"));
  return { losses, lacks: (["arguments", "words"] as const).flatMap((part) => (seen[part] ? [] : advice[part])) };
}

/** With the cases that can be read: the shell has emptied an included file that a draft is printed into. */
export async function loadForDrafting(path: string, inputs: Inputs): Promise<Suite> {
  const rules = await loadRules(path, inputs);
  const assembled = { ...(await assemble(path, Object.keys(inputs.vars))), problems: [] };
  const loaded = await checkSuite(assembled, inputs, { sending: false }, () => false).catch(() => undefined);
  return loaded?.suite ?? rules;
}
