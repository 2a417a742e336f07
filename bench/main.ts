// Measures the groups named on the command line, or all of them, and prints a Markdown table.
import { cpus } from "node:os";
import { type Figure, isMet, row } from "./figure.ts";

const groups: Record<string, () => Promise<{ measure(): Promise<Figure[]> }>> = {
  startup: () => import("./local/startup.ts"),
  cost: () => import("./local/cost.ts"),
  scale: () => import("./local/scale.ts"),
  detection: () => import("./local/detection.ts"),
  verdicts: () => import("./local/verdicts.ts"),
  varied: () => import("./local/varied.ts"),
  rejudge: () => import("./local/rejudge.ts"),
  relay: () => import("./local/relay.ts"),
  "live-rates": () => import("./local/live-rates.ts"),
  airline: () => import("./local/airline.ts"),
  "airline-rules": () => import("./local/airline-rules.ts"),
  stable: () => import("./local/stable.ts"),
  "rules-load": () => import("./local/rules-load.ts"),
  drafting: () => import("./local/drafting.ts"),
  "live-load": () => import("./local/live-load.ts"),
  "live-window": () => import("./local/live-window.ts"),
  scan: () => import("./local/scan.ts"),
  rollback: () => import("./cluster/rollback.ts"),
  undo: () => import("./cluster/undo.ts"),
  step: () => import("./cluster/step.ts"),
  fleet: () => import("./cluster/fleet.ts"),
  dashboard: () => import("./cluster/dashboard.ts"),
  incident: () => import("./cluster/incident.ts"),
  "live-cut": () => import("./cluster/live.ts"),
  alarm: () => import("./cluster/stable.ts"),
  "ledger-cut": () => import("./cluster/live-ledger.ts"),
  "large-orders": () => import("./cluster/large-orders.ts"),
  argo: () => import("./cluster/argo.ts"),
  soak: () => import("./cluster/soak.ts"),
};

// Argo's group needs a cluster on which Argo Rollouts is installed, so it runs only when it is named.
const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(groups).filter((name) => name !== "argo");
const unknown = names.filter((name) => !Object.hasOwn(groups, name));
if (unknown.length > 0) {
  console.error(`No group named ${unknown.join(", ")}. There are: ${Object.keys(groups).join(", ")}.`);
  process.exit(2);
}

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}\n`);
console.log("| Measure | Median | Range | Target |\n|---|---|---|---|");
let isAllMet = true;
for (const name of names) {
  try {
    const figures = await (await groups[name]!()).measure();
    for (const figure of figures) console.log(row(figure));
    isAllMet &&= figures.every(isMet);
  } catch (error) {
    console.log(`| ${name} | not measured | | |`);
    console.error(error);
    isAllMet = false;
  }
}
process.exit(isAllMet ? 0 : 1);
