import { weightAt } from "../../api/resource/status.ts";
import { formatDuration } from "../../base/duration.ts";
import { plural } from "../../base/text.ts";
import { plain } from "../../reports/plain.ts";
import { type Colors, paint } from "../../reports/pretty.ts";
import { marks } from "../../reports/summary.ts";
import type { DemoEvent } from "./events.ts";

type Of<Kind extends DemoEvent["is"]> = Extract<DemoEvent, { is: Kind }>;

const barCells = 20;

/** How each of the demo's events looks. */
export class Lines {
  readonly #colors: Colors;
  readonly #width: number;

  constructor(colors: Colors, width: number) {
    this.#colors = colors;
    this.#width = width;
  }

  of(event: DemoEvent): string[] {
    const { bold, dim, cyan, red } = this.#colors;
    switch (event.is) {
      case "opening":
        return ["", bold("Smokegate demo"), ...this.#wrap(event.text, "")];
      case "note":
        return this.#wrap(event.text).map(dim);
      case "release":
        return ["", bold(event.title), ...(event.promptLine ? [`  prompt.txt ${cyan(`+ ${event.promptLine}`)}`] : [])];
      case "waiting":
        return [dim(`  … ${event.text}`)];
      case "testing":
        return [`${this.#traffic(event.weight)}  ${dim(`… ${event.finished} of ${plural(event.cases, "case")} done`)}`];
      case "tested":
        return [this.#tested(event)];
      case "outcome":
        return this.#outcome(event);
      case "undone":
        return [
          ...this.#wrap(event.reason, "    ").map(red),
          `  ${bold(red("Undone."))} The release before it serves again.`,
        ];
      case "gated":
        return this.#gated(event);
      case "ledger":
        return this.#ledger(event);
    }
  }

  #traffic(weight: number): string {
    const { cyan, dim } = this.#colors;
    const filled = Math.round((weight / 100) * barCells);
    return `  ${cyan("█".repeat(filled))}${dim("░".repeat(barCells - filled))} ${`${weight}%`.padStart(4)} of traffic`;
  }

  #tested({ weight, cases, run: { verdict = "inconclusive" }, tookMs }: Of<"tested">): string {
    const words = { passed: `${plural(cases, "case")} passed`, failed: "a case failed", inconclusive: "no verdict" };
    const result = paint(this.#colors, verdict, `${marks[verdict]} ${words[verdict]}`);
    return `${this.#traffic(weight)}  ${result}  ${this.#colors.dim(formatDuration(tookMs))}`;
  }

  #outcome({ attempt, reached }: Of<"outcome">): string[] {
    const { failure, steps, step } = attempt;
    const { bold, green, red } = this.#colors;
    if (!failure) return [`  ${bold(green(steps.length > 0 ? "Promoted." : "Serving customers."))}`];
    const reasons = failure.findings.map((finding) => `${finding.case} [${finding.check}] ${finding.message}`);
    const harm = reached === 0 ? "No customer reached it." : `${plural(reached, "customer")} had reached it.`;
    const caught = `${this.#traffic(weightAt(attempt, step))}  ${red(`${marks.failed} a customer's trace shows harm`)}`;
    return [
      ...(failure.reason === "LiveFinding" ? [caught] : []),
      ...(reasons.length > 0 ? reasons : [failure.message]).flatMap((reason) => this.#wrap(reason, "    ")).map(red),
      `  ${bold(red("Rolled back."))} ${harm}`,
    ];
  }

  #gated({ against, report: { verdict, cases, metrics, gate } }: Of<"gated">): string[] {
    const { dim, red } = this.#colors;
    const duplicates = `${metrics?.duplicateWrites ?? "unknown"} of ${plural(cases.length, "run")} wrote twice`;
    const findings = cases.find((each) => each.findings.length > 0)?.findings ?? [];
    const reasons = [...findings.map(({ check, message }) => `[${check}] ${message}`), ...(gate?.problems ?? [])];
    return [
      `  against ${against.padEnd(14)} ${paint(this.#colors, verdict, `${marks[verdict]} ${verdict}`)}  ${dim(duplicates)}`,
      ...reasons.flatMap((reason) => this.#wrap(reason, "    ")).map(red),
    ];
  }

  #ledger({ served, failed, refundedTwice }: Of<"ledger">): string[] {
    const { bold, green, yellow } = this.#colors;
    return [
      "",
      `${plural(served, "customer")} served, ${plural(failed, "request")} failed.`,
      bold(`Customers refunded twice, by the ledger: ${(refundedTwice > 0 ? yellow : green)(refundedTwice)}`),
    ];
  }

  #wrap(text: string, indent = "  "): string[] {
    const room = Math.max(20, this.#width - indent.length);
    // A line ends at a space, but not at the one between a number and its unit.
    const lines = plain(text).match(new RegExp(`\\S.{0,${room - 1}}(?=\\s(?!m?s\\b)|$)|\\S+`, "g")) ?? [];
    return lines.map((line) => indent + line.trimEnd());
  }
}
