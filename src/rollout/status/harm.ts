import type { Attempt, RolloutStatus } from "../../api/resource/status.ts";
import type { Harm } from "../../api/resource/watch.ts";
import { type HarmAnswer, harmAnswers } from "../../api/story.ts";
import { plural, sentence } from "../../base/text.ts";
import { plain } from "../../reports/plain.ts";
import { type Colors, paint } from "../../reports/pretty.ts";
import { harmBy, harmIn } from "../harm.ts";

/** Whether a revision has harmed customers, in any of its attempts. Only one that never had traffic gets a plain no. */
export function harmAnswer(status: RolloutStatus, revision: string): HarmAnswer {
  const harm = harmBy(status, revision);
  if (!harm) {
    const scope = status.history.at(-1)?.number === 1 ? "" : " in the attempts on record";
    return { revision, answer: "No", tone: "passed", detail: `${revision} has had no customer's request${scope}.` };
  }
  const { conversations, harmed, possiblyHarmed, finding, doubt } = harm;
  const own = status.history.filter((each) => each.revision === revision && harmIn(each));
  const judged = `${plural(conversations, "conversation")} with ${revision} ${conversations === 1 ? "was" : "were"} judged`;
  const evidence = finding ?? doubt;
  const told = { revision, evidence: evidence && sentence(evidence) };
  if (harmed > 0) {
    const numbers = own.flatMap((each) => (harmIn(each)?.harmed ? each.number : [])).reverse();
    const isEarlier = status.earlierHarm?.some((each) => each.revision === revision && (each.harmed || each.finding));
    const where = [...(isEarlier ? ["an earlier attempt"] : []), ...numbers.map((number) => `attempt ${number}`)];
    const more = possiblyHarmed > 0 ? ` Another ${possiblyHarmed} may have.` : "";
    const detail = `At least ${plural(harmed, "conversation")} with ${revision} had a duplicate or broke a rule, in ${where.join(" and ")}.${more}`;
    return { ...told, answer: "Yes", tone: "failed", detail };
  }
  if (possiblyHarmed > 0 || doubt) {
    const detail =
      possiblyHarmed > 0
        ? `${plural(possiblyHarmed, "conversation")} with ${revision} may have had a duplicate or broken a rule.`
        : `${revision} failed a check while it had traffic. ${judged}, with no certain finding.`;
    return { ...told, answer: "Possibly", tone: "inconclusive", detail };
  }
  const unknown = (detail: string): HarmAnswer => ({ ...told, answer: "Not known", tone: "stopped", detail });
  if (conversations === 0) return unknown(`No conversation with ${revision} has been judged.`);
  const [latest] = own;
  const isStable = revision === status.stableRevision;
  const isCutShort = isStable ? status.watch?.silence : !latest || latest.failure || latest.undone;
  if (isCutShort) return unknown(`${judged} with no finding, but its last ones may not have been.`);
  return { ...told, answer: "None seen", tone: "passed", detail: `${judged}, with no finding.` };
}

export function isSuspect({ answer }: HarmAnswer): boolean {
  return answer === "Yes" || answer === "Possibly";
}

/** For these revisions, and for those of the others that did harm or may have. The worst comes first. */
export function harmsOf(
  status: RolloutStatus,
  revisions: readonly string[],
  others: readonly string[] = [],
): HarmAnswer[] {
  return [...new Set([...revisions, ...others])]
    .filter((revision) => revision !== "")
    .map((revision) => harmAnswer(status, revision))
    .filter((harm) => revisions.includes(harm.revision) || isSuspect(harm))
    .sort((a, b) => harmAnswers.indexOf(a.answer) - harmAnswers.indexOf(b.answer));
}

/** Every revision that the status knows to have done harm, or that may have. */
export function harmOnRecord(status: RolloutStatus): HarmAnswer[] {
  const known = [...status.history, ...(status.earlierHarm ?? [])].map(({ revision }) => revision);
  return harmsOf(status, [], known);
}

export function harmCounts({ harmed, possiblyHarmed }: Harm): string {
  return `${harmed} harmed, ${possiblyHarmed} possibly harmed`;
}

/** The findings among one attempt's customers, if there were any. */
export function harmNote(attempt: Attempt): string | undefined {
  const harm = harmIn(attempt);
  return harm && harm.harmed + harm.possiblyHarmed > 0 ? harmCounts(harm) : undefined;
}

export function harmLines(harms: readonly HarmAnswer[], colors: Colors): string[] {
  const lines = harms.map(({ answer, tone, detail }) => {
    const word = tone === "running" || tone === "stopped" ? `${answer}.` : paint(colors, tone, `${answer}.`);
    return `Were customers harmed? ${word} ${plain(detail)}`;
  });
  return lines.length > 0 ? ["", ...lines] : [];
}
