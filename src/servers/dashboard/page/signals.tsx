import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import UPlot from "uplot";
import type { LiveView, Series, SignalView } from "../views.ts";

interface Line {
  label: string;
  /** A variable of the page's style. */
  color: string;
  /** A wider line is drawn first, so that both show where two are equal. */
  width: number;
}

const height = 110;
/** The least that the time axis spans, so that no two of its ticks read the same. */
const leastSeconds = 20;

/** A canvas cannot use the page's variables, so each colour is looked up as it is drawn. */
const colorOf = (name: string) => (): string => getComputedStyle(document.body).getPropertyValue(name);

function clockTimes(_: UPlot, ticks: number[], __: number, ___: number, secondsApart: number): string[] {
  const timeStyle = secondsApart < 60 ? "medium" : "short";
  return ticks.map((tick) => new Date(tick * 1000).toLocaleTimeString(undefined, { timeStyle, hourCycle: "h23" }));
}

function plotIn(box: HTMLElement, lines: Line[]): UPlot {
  const axis = { stroke: colorOf("--soft"), grid: { stroke: colorOf("--faint"), width: 1 }, ticks: { show: false } };
  // The latest share is a dot, since a candidate that is rolled back at once has too few for a line.
  const series = lines.map(({ color, width }): UPlot.Series => {
    const stroke = colorOf(color);
    const filter = ({ data }: UPlot): number[] => [data[0].length - 1];
    return { stroke, width, spanGaps: true, points: { show: true, size: width + 5, width: 0, fill: stroke, filter } };
  });
  const times = ({ data: [all] }: UPlot): UPlot.Range.MinMax => {
    const [first = 0, last = 0] = [all[0], all[all.length - 1]];
    return [Math.min(first, last - leastSeconds), last];
  };
  const options: UPlot.Options = {
    width: box.clientWidth,
    height,
    legend: { show: false },
    cursor: { show: false },
    scales: { x: { range: times }, y: { range: (_, __, most) => [0, Math.min(100, Math.max(10, (most ?? 0) * 1.2))] } },
    axes: [
      { ...axis, size: 24, space: 70, values: clockTimes },
      { ...axis, size: 42, space: 22, values: (_, ticks) => ticks.map((tick) => `${tick}%`) },
    ],
    series: [{}, ...series],
  };
  return new UPlot(options, [[], ...lines.map(() => [])], box);
}

interface Props {
  label: string;
  lines: Line[];
  series: Series;
}

function Plot({ label, lines, series }: Props): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<UPlot | undefined>(undefined);
  useEffect(() => {
    const element = box.current;
    if (!element) return undefined;
    const made = plotIn(element, lines);
    plot.current = made;
    const resizes = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height }));
    resizes.observe(element);
    return (): void => {
      resizes.disconnect();
      made.destroy();
    };
  }, []);
  useEffect(() => plot.current?.setData(series), [series]);
  return <div ref={box} class="chart" role="img" aria-label={`${label} over time`} />;
}

/** With only one moment, as for an attempt whose watch has gone, each share is a bar. */
export function Chart({ label, lines, series }: Props): JSX.Element {
  const bars = lines.map(({ label, color }, index) => (
    <progress
      key={color}
      max={100}
      value={series[index + 1]?.[0] ?? 0}
      aria-label={label}
      style={`--key: var(${color})`}
    />
  ));
  return (
    <figure>
      <figcaption>
        <b>{label}</b>
        {lines.map(({ label, color }) => (
          <span key={color} class="key" style={`--key: var(${color})`}>
            {label}
          </span>
        ))}
      </figcaption>
      {series[0].length > 1 ? <Plot label={label} lines={lines} series={series} /> : <div class="bars">{bars}</div>}
    </figure>
  );
}

const wasSeen = ({ series: [, ...shares] }: SignalView): boolean => shares.flat().some(Boolean);

/** A chart for each signal that either revision has shown. The rest would be flat lines, so they are only named. */
export function Signals({ coverage, signals }: LiveView): JSX.Element {
  // Whether anybody was harmed is for the story to say, since a finding is known before it is counted.
  const unseen = signals.filter((signal) => !wasSeen(signal) && !signal.label.endsWith("harmed"));
  const linesOf = ({ stable, candidate }: SignalView): Line[] => [
    { label: `stable ${stable}`, color: "--turn", width: 4 },
    { label: `candidate ${candidate}`, color: "--tool", width: 2 },
  ];
  return (
    <div class="panel">
      <p>{coverage}</p>
      <div class="signals">
        {signals.filter(wasSeen).map((signal) => (
          <Chart key={signal.label} {...signal} lines={linesOf(signal)} />
        ))}
      </div>
      {unseen.length > 0 && <p class="quiet">Seen in neither: {unseen.map(({ label }) => label).join(", ")}.</p>}
    </div>
  );
}
