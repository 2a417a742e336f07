import type { JSX } from "preact";
import type { Briefing, ChangeView, RevisionView, RolloutView } from "../views.ts";
import { useFeed } from "./feed.ts";
import { Orders } from "./orders.tsx";
import { Badge, Mark, pathOf, Section, Time, Weight } from "./parts.tsx";
import { Markup } from "./report.tsx";
import { Signals } from "./signals.tsx";
import { Loaded } from "./states.tsx";

function Answers({ happened, harm, next }: Briefing): JSX.Element {
  return (
    <dl class="answers">
      <div>
        <dt>What happened</dt>
        <dd>{happened}</dd>
      </div>
      {harm && (
        <div>
          <dt>Were customers harmed?</dt>
          <dd>
            <b class={harm.tone}>{harm.answer}</b> {harm.detail}
          </dd>
        </div>
      )}
      {next && (
        <div>
          <dt>What to do next</dt>
          <dd>{next}</dd>
        </div>
      )}
    </dl>
  );
}

function Steps({ rollout }: { rollout: RolloutView }): JSX.Element {
  return (
    <div class="panel">
      <ol class="steps">
        {rollout.steps.map(({ title, note, tone, job }) => (
          <li key={title} class={tone}>
            <b>{job ? <a href={pathOf(rollout, job)}>{title}</a> : title}</b>
            <small>{note}</small>
          </li>
        ))}
      </ol>
      {rollout.cases.length > 0 && (
        <ul class="cases" aria-label="Cases">
          {rollout.cases.map(({ name, note, tone }) => (
            <li key={name}>
              <Mark tone={tone} /> <span>{name}</span> <small>{note}</small>
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}

function Revision({ role, revision, weight, images, pods }: RevisionView): JSX.Element {
  return (
    <div class="panel revision">
      <h3>
        {role} <code>{revision}</code> <Weight percent={weight} label={`${role}: share of traffic`} />
      </h3>
      <p class="quiet">{images.join(", ")}</p>
      <ul>
        {pods?.map(({ name, ready, trouble }) => (
          <li key={name}>
            <Mark tone={ready ? "passed" : trouble ? "failed" : "running"} /> <code>{name}</code>{" "}
            <small>{ready ? "ready" : (trouble ?? "not ready")}</small>
          </li>
        ))}
        {pods?.length === 0 && <li class="quiet">No pods</li>}
      </ul>
    </div>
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

function History({ rollout }: { rollout: RolloutView }): JSX.Element {
  return (
    <div class="list">
      {rollout.history.map(({ number, revision, startedAt, outcome, tone, note, job }) => (
        <a key={number} class="entry" href={job && pathOf(rollout, job)}>
          <span>
            <b>Attempt {number}</b> <code>{revision}</code>
          </span>
          <span>
            <Badge tone={tone}>{outcome}</Badge>
          </span>
          <span class="headline">{note}</span>
          <small>
            <Time at={startedAt} />
          </small>
        </a>
      ))}
    </div>
  );
}

function Rollout({ rollout }: { rollout: RolloutView }): JSX.Element {
  const { name, phase, tone, briefing, changes, failure, steps, revisions, live, history } = rollout;
  return (
    <>
      <header class="title">
        <h1>
          {name} <Badge tone={tone}>{phase}</Badge>
        </h1>
        <Orders rollout={rollout} />
      </header>
      <div class={`panel briefing ${tone}`}>
        <h3>{briefing.title}</h3>
        <Answers {...briefing} />
      </div>
      {changes.length > 0 && (
        <Section title="What changed">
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
          <Steps rollout={rollout} />
        </Section>
      )}
      {live && (
        <Section title="Live conversations">
          <Signals {...live} />
        </Section>
      )}
      {revisions.length > 0 && (
        <Section title="Revisions">
          <div class="pair">
            {revisions.map((revision) => (
              <Revision key={revision.role} {...revision} />
            ))}
          </div>
        </Section>
      )}
      {history.length > 0 && (
        <Section title="History">
          <History rollout={rollout} />
        </Section>
      )}
    </>
  );
}

export function RolloutPage({ path }: { path: string }): JSX.Element {
  return (
    <Loaded feed={useFeed<RolloutView>(`/api${path}`)}>{(view): JSX.Element => <Rollout rollout={view} />}</Loaded>
  );
}
