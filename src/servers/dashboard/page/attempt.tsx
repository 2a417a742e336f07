import type { JSX } from "preact";
import type { Story } from "../../../api/story.ts";
import type { AttemptPageView, AttemptSummary, AttemptView, ChangeView } from "../views.ts";
import { useFeed } from "./feed.ts";
import { Badge, Mark, Section, Time } from "./parts.tsx";
import { Markup } from "./report.tsx";
import { Signals } from "./signals.tsx";
import { Loaded } from "./states.tsx";

export function Briefing({ title, tone, happened, harms, next }: Story): JSX.Element {
  return (
    <div class={`panel briefing ${tone}`}>
      <h3>{title}</h3>
      <dl class="answers">
        <div>
          <dt>What happened</dt>
          <dd>{happened}</dd>
        </div>
        {harms.length > 0 && (
          <div class="harms">
            <dt>Were customers harmed?</dt>
            {harms.map(({ revision, answer, tone, detail }) => (
              <dd key={revision}>
                <b class={tone}>{answer}.</b> {detail}
              </dd>
            ))}
          </div>
        )}
        {next && (
          <div>
            <dt>What to do next</dt>
            <dd>{next}</dd>
          </div>
        )}
      </dl>
    </div>
  );
}

export function Outcome({ outcome, tone, harmed, possiblyHarmed }: AttemptSummary): JSX.Element {
  return (
    <span class="badges">
      <Badge tone={tone}>{outcome}</Badge>
      {harmed > 0 && <Badge tone="failed">{`${harmed} harmed`}</Badge>}
      {possiblyHarmed > 0 && <Badge tone="inconclusive">{`${possiblyHarmed} possibly harmed`}</Badge>}
    </span>
  );
}

const lineTags = { added: "ins", removed: "del", same: "span" } as const;

function Change({ title, lines }: ChangeView): JSX.Element {
  return (
    <div class="change">
      <h3>{title}</h3>
      {lines.map(({ change, text }, index) => {
        const Line = lineTags[change];
        return <Line key={index}>{text}</Line>;
      })}
    </div>
  );
}

interface Props {
  attempt: AttemptView;
  /** The rollout's address. */
  base: string;
}

function Steps({ attempt: { steps, cases }, base }: Props): JSX.Element {
  return (
    <div class="panel">
      <ol class="steps">
        {steps.map(({ title, note, tone, job }) => (
          <li key={title} class={tone}>
            <b>{job ? <a href={`${base}/runs/${encodeURIComponent(job)}`}>{title}</a> : title}</b>
            <small>{note}</small>
          </li>
        ))}
      </ol>
      {cases.length > 0 && (
        <ul class="cases" aria-label="Cases">
          {cases.map(({ name, note, tone }) => (
            <li key={name}>
              <Mark tone={tone} /> <span>{name}</span> <small>{note}</small>
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}

export function Attempt({ attempt, base }: Props): JSX.Element {
  const { story, wasStable, changesTitle, compared, changes, failure, steps, live } = attempt;
  return (
    <>
      <Briefing {...story} />
      {changes.length > 0 && (
        <Section title={changesTitle} note={compared && `from ${compared.from} to ${compared.to}`}>
          <div class="list">
            {changes.map((change) => (
              <Change key={change.title} {...change} />
            ))}
          </div>
        </Section>
      )}
      {failure && <Markup markup={failure} />}
      {steps.length > 0 && (
        <Section title="Steps">
          <Steps attempt={attempt} base={base} />
        </Section>
      )}
      {live && (
        <Section title="Live conversations" note={wasStable ? "up to its promotion" : undefined}>
          <Signals {...live} />
        </Section>
      )}
    </>
  );
}

export function AttemptPage({ path, base }: { path: string; base: string }): JSX.Element {
  return (
    <Loaded feed={useFeed<AttemptPageView>(`/api${path}`)}>
      {({ attempt }): JSX.Element => (
        <>
          <header class="title">
            <h1>
              Attempt {attempt.number} <Outcome {...attempt} />
            </h1>
            <small>
              Began <Time at={attempt.startedAt} />. {!attempt.isNewest && "There have been later attempts. "}
              <a href={base}>See how the rollout stands now</a>
            </small>
          </header>
          <Attempt attempt={attempt} base={base} />
        </>
      )}
    </Loaded>
  );
}
