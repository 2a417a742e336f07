import { join } from "node:path";
import { createLogUpdate } from "log-update";
import { parse } from "yaml";
import { suiteKey } from "../api/resource/spec.ts";
import { exitCodes } from "../api/verdict.ts";
import type { WatchGrant } from "../api/watch-job.ts";
import { UnexpectedOutcome } from "../demo/scenarios/context.ts";
import type { DemoEvent, Scenario } from "../demo/scenarios/events.ts";
import { playScenario } from "../demo/scenarios/index.ts";
import { Lines } from "../demo/scenarios/lines.ts";
import { plainLines } from "../reports/plain.ts";
import { colorsFor } from "../reports/pretty.ts";
import { relayLimits, startRelay } from "../servers/relay/server.ts";
import { assemble } from "../suite/assemble.ts";
import { packSuite } from "../suite/pack.ts";
import { serveDashboard } from "./dashboard.ts";
import { isTerminal, usesColor } from "./output/streams.ts";
import { interruptSignal } from "./signals.ts";

// This file runs from dist/, in a checkout or in an installed package.
const entryPoint = join(import.meta.dirname, "../smoke.js");
const cases = join(import.meta.dirname, "../../cases");

export async function playDemo(scenario: Scenario, dashboardAddress?: string): Promise<void> {
  const { stdout, stderr } = process;
  const signal = interruptSignal();
  const lines = new Lines(colorsFor(usesColor(stdout)), Math.min(stdout.columns || 100, 100) - 1);
  const live = isTerminal(stdout) ? createLogUpdate(stdout, { showCursor: true }) : undefined;

  /** What is still going on takes one line that redraws itself, and is left out of a log. */
  function emit(event: DemoEvent): void {
    if (signal.aborted) return;
    const text = lines.of(event).join("\n");
    if (event.is === "waiting" || event.is === "testing") live?.(text);
    else {
      live?.clear();
      stdout.write(`${text}\n`);
    }
  }

  const suite: string = parse(packSuite((await assemble(cases)).data, "cases").manifest).data[suiteKey];
  const source =
    dashboardAddress === undefined ? undefined : new (await import("../demo/local/dashboard.ts")).LocalSource();
  const dashboard = source && (await serveDashboard(source, dashboardAddress ?? "", false));
  let grantFor: ((secret: string) => WatchGrant | undefined) | undefined;
  const authority = async (secret: string): Promise<WatchGrant | undefined> => grantFor?.(secret);
  const relay = await startRelay("127.0.0.1:0", relayLimits, { authority });
  try {
    await playScenario(scenario, {
      entryPoint,
      suite,
      relayUrl: `http://127.0.0.1:${relay.port}`,
      setRelayAuthority(given): void {
        grantFor = given;
      },
      emit,
      signal,
      dashboard: source,
    });
  } catch (error) {
    live?.clear();
    if (signal.aborted && dashboard) process.exitCode = exitCodes.passed;
    else if (signal.aborted) stderr.write("\nThe demo was stopped.\n");
    else if (error instanceof UnexpectedOutcome) {
      stderr.write(`\nThe demo failed: ${plainLines(error.message)}.\n`);
      process.exitCode = exitCodes.failed;
    } else throw error;
  } finally {
    await Promise.all([relay.close(), dashboard?.close()]);
  }
}
