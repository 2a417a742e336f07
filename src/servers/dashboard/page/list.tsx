import type { JSX } from "preact";
import type { ListView, RolloutSummary } from "../views.ts";
import { useFeed } from "./feed.ts";
import { Badge, pathOf, Section, Time, Weight } from "./parts.tsx";
import { Blank, Loaded } from "./states.tsx";

function Entry({ rollout }: { rollout: RolloutSummary }): JSX.Element {
  const { name, namespace, phase, tone, headline, weight, last } = rollout;
  return (
    <a class="entry" href={pathOf(rollout)}>
      <span>
        <b>{name}</b> <small>{namespace}</small>
      </span>
      <span>
        <Badge tone={tone}>{phase}</Badge>
        {weight > 0 && <Weight percent={weight} label="The candidate's traffic" />}
      </span>
      <span class="headline">{headline}</span>
      <small>
        {last && (
          <>
            {last.outcome} <code>{last.revision}</code>
            <br />
            <Time at={last.at} />
          </>
        )}
      </small>
    </a>
  );
}

function Group({ title, rollouts }: { title: string; rollouts: RolloutSummary[] }): JSX.Element | null {
  if (rollouts.length === 0) return null;
  return (
    <Section title={`${title} · ${rollouts.length}`}>
      <div class="list">
        {rollouts.map((rollout) => (
          <Entry key={pathOf(rollout)} rollout={rollout} />
        ))}
      </div>
    </Section>
  );
}

export function ListPage(): JSX.Element {
  return (
    <Loaded feed={useFeed<ListView>("/api/rollouts")}>
      {({ scope, rollouts }): JSX.Element => {
        if (rollouts.length === 0) {
          return (
            <Blank title={`No rollouts in ${scope}`}>
              Turn a Deployment into one with <code>smoke rollout convert</code>, or look elsewhere with <code>-n</code>{" "}
              or <code>-A</code>. A new one appears here by itself.
            </Blank>
          );
        }
        const calm = rollouts.filter(({ needsPerson }) => !needsPerson);
        return (
          <>
            <h1>Rollouts</h1>
            <p class="quiet">In {scope}</p>
            <Group title="Need a person" rollouts={rollouts.filter(({ needsPerson }) => needsPerson)} />
            <Group title="Under way" rollouts={calm.filter(({ tone }) => tone !== "passed")} />
            <Group title="Healthy" rollouts={calm.filter(({ tone }) => tone === "passed")} />
          </>
        );
      }}
    </Loaded>
  );
}
