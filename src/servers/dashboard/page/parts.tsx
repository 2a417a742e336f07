import type { ComponentChildren, JSX } from "preact";
import type { Tone } from "../../../api/story.ts";
import type { RolloutSummary } from "../views.ts";

const marks: Record<Tone, string> = { passed: "✓", failed: "✗", inconclusive: "!", running: "", stopped: "·" };

export function pathOf({ namespace, name }: Pick<RolloutSummary, "namespace" | "name">): string {
  return `/rollouts/${encodeURIComponent(namespace)}/${encodeURIComponent(name)}`;
}

export function Mark({ tone }: { tone: Tone }): JSX.Element {
  return (
    <span class={`mark ${tone}`} aria-hidden="true">
      {marks[tone]}
    </span>
  );
}

export function Badge({ tone, children }: { tone: Tone; children: string }): JSX.Element {
  return (
    <span class={`badge ${tone}`}>{children.replace(/(?<=[a-z])[A-Z]/g, (next) => ` ${next.toLowerCase()}`)}</span>
  );
}

export function Time({ at }: { at: string }): JSX.Element {
  const style = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
  return (
    <time dateTime={at} title={at}>
      {new Date(at).toLocaleString(undefined, style)}
    </time>
  );
}

export function Weight({ percent, label }: { percent: number; label: string }): JSX.Element {
  return (
    <span class="weight">
      <progress max={100} value={percent} aria-label={label} /> {percent}%
    </span>
  );
}

export function Section({
  title,
  note,
  children,
}: {
  title: string;
  note?: string;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <section aria-label={title}>
      <h2>
        {title} {note && <small class="aside">{note}</small>}
      </h2>
      {children}
    </section>
  );
}
