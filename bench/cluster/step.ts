import { labels } from "../../src/api/resource/names.ts";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { servedLight } from "../../test/e2e/support/light.ts";
import { openSite } from "../../test/e2e/support/site.ts";
import { type Figure, repeat } from "../figure.ts";
import { canaryWeight, record } from "./watch.ts";

const weights = [10, 20, 30, 40, 50, 60, 70, 80, 90, 100];

/** From one run's exit showing in its pod to the next Job's start, less the time that the gateway took to accept. */
export async function measure(): Promise<Figure[]> {
  const site = await openSite("step");
  const stop = new AbortController();
  try {
    const light = await servedLight(site, "agent", { spec: { steps: weights.map((weight) => ({ weight })) } });
    const [routes, jobs, pods] = [kinds.route, kinds.job, kinds.pod].map((kind) =>
      record(kind, site.namespace, stop.signal),
    );
    await light.release("2");
    const { outcome, runs, failure } = (await light.ended(2)).history[0]!;
    if (outcome !== "Promoted") throw new Error(`a good release was not promoted: ${failure?.message}`);
    const samples = await repeat(weights.length, async (index) => {
      const isSet = (route) => canaryWeight(route) === weights[index];
      const isAccepted = ({ status, metadata }) =>
        status.parents[0].conditions[0].observedGeneration === metadata.generation;
      const exited = await pods!.when(
        "an exit",
        (pod) =>
          pod.metadata.labels[labels.run] === runs[index]!.job && pod.status.containerStatuses?.[0].state.terminated,
      );
      const patched = await routes!.when("a weight", isSet);
      const accepted = await routes!.when("its acceptance", (route) => isSet(route) && isAccepted(route));
      const started = await jobs!.when(
        "a start",
        (job) => job.metadata.name === runs[index + 1]!.job && !job.spec.suspend,
      );
      return (started - exited - (accepted - patched)) / 1000;
    });
    return [{ name: "What the controller adds to a passing step", samples, unit: "s", atMost: 1 }];
  } finally {
    stop.abort();
    await site.close();
  }
}
