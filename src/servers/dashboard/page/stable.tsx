import type { JSX } from "preact";
import type { StableView } from "../views.ts";
import { Time } from "./parts.tsx";
import { Chart } from "./signals.tsx";

const lines = [
  { label: "errors", color: "--turn", width: 4 },
  { label: "possibly harmed", color: "--amber", width: 3 },
  { label: "harmed", color: "--red", width: 2 },
];

function Alarm({ alarm, recoveredAt, silence }: StableView): JSX.Element {
  return (
    <>
      {alarm ? (
        <dd>
          <b class="failed">On</b> since <Time at={alarm.since} />. {alarm.causes.join(" ")}
        </dd>
      ) : (
        <dd>Off{recoveredAt && [" since ", <Time key="at" at={recoveredAt} />]}.</dd>
      )}
      {silence && (
        <dd>
          <b class="inconclusive">Harm could go unseen.</b> {silence}
        </dd>
      )}
    </>
  );
}

export function Stable({ stable, base }: { stable: StableView; base: string }): JSX.Element {
  const { bake, record, series, every, run } = stable;
  return (
    <div class="panel stable">
      <dl class="answers">
        <div>
          <dt>Alarm</dt>
          <Alarm {...stable} />
        </div>
        {bake && (
          <div>
            <dt>Bake</dt>
            <dd>
              Until <Time at={bake.until} />. Harm before then brings {bake.replaces} back.
            </dd>
          </div>
        )}
        <div>
          <dt>Record</dt>
          <dd>{record ?? "Its conversations are not judged, since spec.watch is not set."}</dd>
        </div>
        <div>
          <dt>Scheduled runs</dt>
          <dd>{every ? `Every ${every}.` : "None, since spec.smoke.every is not set."}</dd>
          {run && (
            <dd>
              Last run, <Time at={run.at} />:{" "}
              <a href={run.job && `${base}/runs/${encodeURIComponent(run.job)}`}>
                <b class={run.verdict}>{run.verdict}</b>
              </a>
            </dd>
          )}
        </div>
      </dl>
      {series[0].length > 1 && (
        <div class="signals">
          <Chart label="The serving revision's conversations" lines={lines} series={series} />
        </div>
      )}
    </div>
  );
}
