import { setMaxListeners } from "node:events";
import type { Suite } from "../../api/suite/suite.ts";
import type { Variables } from "../../api/suite/variables.ts";
import { UsageError } from "../../base/errors.ts";
import type { Redactor } from "../../redact/port.ts";
import type { Http } from "../http/port.ts";
import { Routes } from "../http/routes.ts";
import { endpointsOf, passesThrough } from "./addresses.ts";
import type { Cassette } from "./cassette/format.ts";
import { Recorder } from "./cassette/recorder.ts";
import { cassetteWriter, readCassettes } from "./cassette/store.ts";
import { Dispatcher } from "./dispatcher.ts";
import { duplicate } from "./faults.ts";
import type { Source } from "./message.ts";
import type { CaseWire, Wire, WireMode } from "./port.ts";
import { idsIn, Provenance } from "./provenance.ts";
import { Player } from "./replay/player.ts";
import { serveDependency } from "./server.ts";
import { type Backend, Session, type SessionContext } from "./session.ts";
import { forward } from "./upstream.ts";

interface WireContext {
  http: Http;
  variables: Variables;
  mode: WireMode;
  redactor: Redactor;
}

type BackendFactory = (context: SessionContext) => Backend;

async function backendFactory(suite: Suite, mode: WireMode, live: Source): Promise<BackendFactory> {
  if (mode.kind === "live") {
    const fault: Backend["fault"] = ({ write }, traced) => (mode.twice && write && traced ? duplicate() : undefined);
    return ({ http }) => ({ answer: live, http, fault, ledger: (_name, query) => query });
  }
  if (Object.keys(suite.dependencies).length === 0) {
    throw new UsageError(`there is nothing to ${mode.kind}: the suite declares no dependencies`);
  }
  if (mode.kind === "record") {
    const save = await cassetteWriter(
      mode.folder,
      suite.name,
      suite.cases.map(({ name }) => name),
    );
    return (context) => new Recorder({ ...context, live, save });
  }
  const cassettes = await readCassettes(mode.folder, suite.name);
  const unproxied = unproxiedTools(suite, [...cassettes.values()]).join(", ");
  if (unproxied) {
    mode.onWarning?.(
      `the recording shows no write through the proxy by ${unproxied}; a tool that goes round it really acts, also on replay`,
    );
  }
  return (context) => new Player(context, cassettes, mode);
}

function unproxiedTools({ tools }: Suite, cassettes: readonly Cassette[]): string[] {
  const exchanges = cassettes.flatMap(({ takes }) => takes.flatMap(({ exchanges }) => exchanges));
  const proxied = new Set(exchanges.filter(({ write }) => write).map(({ tool }) => tool));
  return Object.keys(tools).filter((name) => tools[name]?.sideEffect && !proxied.has(name));
}

/** Starts a proxy for each of the suite's dependencies. */
export async function openWire(suite: Suite, { variables, mode, ...shared }: WireContext): Promise<Wire> {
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
  const backendFor = await backendFactory(suite, mode, live);
  const dispatcher = new Dispatcher(suite.dependencies, mode.kind === "replay" ? undefined : live);

  const stops = [(): Promise<void> => routes.close()];
  const close = async (): Promise<void> => {
    closed.abort();
    await Promise.all(stops.splice(0).map((stop) => stop()));
  };
  try {
    for (const [name, config] of Object.entries(suite.dependencies)) {
      const endpoint = endpoints.get(name);
      if (endpoint)
        stops.push(await serveDependency(name, { ...config, tools: suite.tools }, endpoint.address, dispatcher));
    }
  } catch (error) {
    await close();
    throw error;
  }

  return {
    async open(attempt, onRequest): Promise<CaseWire> {
      const provenance = new Provenance(suiteIds);
      const context = { ...shared, ...attempt, suite, passes, suiteIds, provenance, closed: closed.signal };
      const onClaim = (traceId: string): void => dispatcher.connect(traceId, session);
      const session: Session = new Session({ ...context, backend: backendFor(context), onClaim, onRequest });
      return session;
    },
    late: () => dispatcher.late(),
    close,
  };
}
