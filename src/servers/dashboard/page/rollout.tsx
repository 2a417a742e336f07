import type { JSX } from "preact";
import type { HarmAnswer } from "../../../api/story.ts";
import type { AttemptSummary, RevisionView, RolloutView } from "../views.ts";
import { Attempt, Briefing, Outcome } from "./attempt.tsx";
import { useFeed } from "./feed.ts";
import { Orders } from "./orders.tsx";
import { Badge, Mark, Section, Time, Weight } from "./parts.tsx";
import { Stable } from "./stable.tsx";
import { Loaded } from "./states.tsx";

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

function Harm({ revision, answer, tone, detail, evidence }: HarmAnswer): JSX.Element {
  return (
    <div class="entry harm">
      <span class="badges">
        <code>{revision}</code> <Badge tone={tone}>{answer === "Yes" ? "Certain" : "Possible"}</Badge>
      </span>
      <div>
        {detail} <p class="quiet">{evidence}</p>
      </div>
    </div>
  );
}

function Entry({ attempt, base }: { attempt: AttemptSummary; base: string }): JSX.Element {
  const { number, revision, startedAt, note } = attempt;
  return (
    <a class="entry" href={`${base}/attempts/${number}`}>
      <span>
        <b>Attempt {number}</b> <code>{revision}</code>
      </span>
      <Outcome {...attempt} />
      <span class="headline">{note}</span>
      <small>
        <Time at={startedAt} />
      </small>
    </a>
  );
}

function Rollout({ rollout, base }: { rollout: RolloutView; base: string }): JSX.Element {
  const { name, phase, tone, present, attempt, stable, revisions, harms, history } = rollout;
  const serving = stable && (
    <Section title="Stable">
      <Stable stable={stable} base={base} />
    </Section>
  );
  return (
    <>
      <header class="title">
        <h1>
          {name} <Badge tone={tone}>{phase}</Badge>
        </h1>
        <Orders rollout={rollout} />
      </header>
      {present && <Briefing {...present} />}
      {present && serving}
      {present && attempt && <h2>The newest attempt</h2>}
      {attempt && <Attempt attempt={attempt} base={base} />}
      {!present && serving}
      {revisions.length > 0 && (
        <Section title="Revisions">
          <div class="pair">
            {revisions.map((revision) => (
              <Revision key={revision.role} {...revision} />
            ))}
          </div>
        </Section>
      )}
      {harms.length > 0 && (
        <Section title="Harm by revision">
          <div class="list">
            {harms.map((harm) => (
              <Harm key={harm.revision} {...harm} />
            ))}
          </div>
        </Section>
      )}
      {history.length > 0 && (
        <Section title="History">
          <div class="list">
            {history.map((each) => (
              <Entry key={each.number} attempt={each} base={base} />
            ))}
          </div>
        </Section>
      )}
    </>
  );
}

export function RolloutPage({ base }: { base: string }): JSX.Element {
  return (
    <Loaded feed={useFeed<RolloutView>(`/api${base}`)}>
      {(view): JSX.Element => <Rollout rollout={view} base={base} />}
    </Loaded>
  );
}
