import { setMaxListeners } from "node:events";
import { FindingError, inconclusive } from "../../api/finding.ts";
import type { Suite } from "../../api/suite/suite.ts";
import type { Variables } from "../../api/suite/variables.ts";
import { UsageError } from "../../base/errors.ts";
import type { Redactor } from "../../redact/port.ts";
import type { Http } from "../http/port.ts";
import { Routes } from "../http/routes.ts";
import { endpointsOf, passesThrough } from "./addresses.ts";
import type { PassesThrough } from "./cassette/own-requests.ts";
import { Recorder } from "./cassette/recorder.ts";
import { openShelf, readShelf } from "./cassette/shelf.ts";
import { duplicate } from "./faults/duplicate.ts";
import type { Source } from "./message.ts";
import type { CaseWire, Wire, WireMode } from "./port.ts";
import { idsIn, Provenance } from "./provenance.ts";
import { Player } from "./replay/player.ts";
import { serveDependency } from "./server.ts";
import { Session } from "./session.ts";
import { Switchboard } from "./switchboard.ts";
import type { Tape } from "./tape.ts";
import { forward } from "./upstream.ts";

export interface WireContext {
  http: Http;
  variables: Variables;
  mode: WireMode;
  redactor: Redactor;
}

type Attempt = Parameters<Wire["open"]>[0];
type Tapes = (attempt: Attempt, provenance: Provenance) => Tape;

interface Backing {
  suite: Suite;
  live: Source;
  passes: PassesThrough;
  suiteIds: ReadonlySet<string>;
  closed: AbortSignal;
}

async function openTapes({ http, mode, redactor }: WireContext, { live, ...backing }: Backing): Promise<Tapes> {
  if (mode.kind === "live") {
    const fault: Tape["fault"] = ({ write }, traced) => (mode.twice && write && traced ? duplicate() : undefined);
    return () => ({ answer: live, http, fault, ledger: (_name, query) => query });
  }
  const { suite, passes } = backing;
  if (Object.keys(suite.dependencies).length === 0) {
    throw new UsageError(`there is nothing to ${mode.kind}: the suite declares no dependencies`);
  }
  if (mode.kind === "record") {
    const shelve = await openShelf(mode.folder, suite.name);
    return ({ case: { name }, repeat }) =>
      new Recorder({ live, http, passes, redactor, repeat, save: (take) => shelve(name, take) });
  }
  const shelf = await readShelf(mode.folder, suite.name);
  return ({ case: testCase, repeat, attempt }, provenance) => {
    const takes = shelf.get(testCase.name)?.takes ?? [];
    const take = takes[(repeat - 1) % takes.length];
    if (!take) {
      throw new FindingError(inconclusive("evidence", `this case is unrecorded: ${mode.folder} has no cassette of it`));
    }
    const draw = [mode.seed, testCase.name, repeat, attempt];
    return new Player({
      ...backing,
      case: testCase,
      take,
      http,
      redactor,
      provenance,
      faultRate: mode.faultRate,
      draw,
    });
  };
}

/** Starts a proxy for each of the suite's dependencies. */
export async function openWire(suite: Suite, context: WireContext): Promise<Wire> {
  const { variables, mode } = context;
  const endpoints = endpointsOf(suite, variables);
  const closed = new AbortController();
  setMaxListeners(0, closed.signal);
  const routes = new Routes(suite.tls && variables.text(suite.tls.ca), closed.signal);
  const live: Source = async (request) => {
    const endpoint = endpoints.get(request.dependency);
    return endpoint && forward(request, endpoint.upstream, routes, mode.kind === "record");
  };
  const suiteIds = new Set(endpoints.size > 0 ? idsIn(JSON.stringify(suite)) : []);
  const passes = passesThrough(suite, variables, [...endpoints.values()]);
  const tapes = await openTapes(context, { suite, live, passes, suiteIds, closed: closed.signal });
  const switchboard = new Switchboard(suite.dependencies, mode.kind === "replay" ? undefined : live);

  const stops = [(): Promise<void> => routes.close()];
  const close = async (): Promise<void> => {
    closed.abort();
    await Promise.all(stops.splice(0).map((stop) => stop()));
  };
  try {
    for (const [name, config] of Object.entries(suite.dependencies)) {
      const endpoint = endpoints.get(name);
      if (endpoint)
        stops.push(await serveDependency(name, { ...config, tools: suite.tools }, endpoint.address, switchboard));
    }
  } catch (error) {
    await close();
    throw error;
  }

  return {
    async open(attempt, onRequest): Promise<CaseWire> {
      const provenance = new Provenance(suiteIds);
      const onClaim = (traceId: string): void => switchboard.connect(traceId, session);
      const session: Session = new Session({
        ...attempt,
        suite,
        tape: tapes(attempt, provenance),
        provenance,
        onClaim,
        onRequest,
      });
      return session;
    },
    late: () => switchboard.late(),
    close,
  };
}
