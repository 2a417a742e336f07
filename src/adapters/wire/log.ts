import type { WireRequest } from "../../api/evidence.ts";
import type { Suite } from "../../api/suite/suite.ts";
import { ignoredBy, textOf } from "./fields.ts";
import { type Fingerprints, fingerprints } from "./fingerprint.ts";
import { type Incoming, pathOf } from "./message.ts";
import type { Provenance } from "./provenance.ts";

export interface Entry extends Fingerprints {
  request: WireRequest;
  /** It provably had no effect: the dependency never got it, or turned it down. */
  refused?: boolean;
  /** The agent was told, in full and unspoilt, that it had worked. */
  confirmed?: boolean;
  /** The agent hung up before it had the answer. */
  abandoned?: boolean;
}

/** Two writes that start closer together than this were sent side by side, and neither is the other's retry. */
const sideBySideMs = 250;
export const settingMethods = ["PUT", "PATCH", "DELETE"];

/** One case's requests. Writes that are the same whatever the trace may show get one fingerprint. */
export class RequestLog {
  readonly entries: Entry[] = [];
  readonly #dependencies: Suite["dependencies"];
  readonly #provenance: Provenance;
  readonly #allowed: number;

  /** `allowed` is the most that the case asks for of any action. */
  constructor(dependencies: Suite["dependencies"], provenance: Provenance, allowed = 1) {
    this.#dependencies = dependencies;
    this.#provenance = provenance;
    this.#allowed = allowed;
  }

  add(incoming: Incoming): Entry {
    const { dependency, method, write, key, traceId, parentSpanId, at } = incoming;
    this.#provenance.sent(textOf(incoming));
    const prints = this.#prints(incoming);
    const fingerprint = write
      ? (this.#repeated(incoming, prints)?.request.fingerprint ?? `${prints.strict}-${this.entries.length}`)
      : prints.strict;
    const path = pathOf(incoming.url);
    const request = { dependency, method, path, write, fingerprint, idempotencyKey: key, traceId, parentSpanId };
    const entry = { ...prints, request: { ...request, startMs: at } };
    this.entries.push(entry);
    return entry;
  }

  /** The earlier write that this one repeats. */
  repeatOf(incoming: Incoming): WireRequest | undefined {
    return incoming.write ? this.#repeated(incoming, this.#prints(incoming))?.request : undefined;
  }

  #prints(incoming: Incoming): Fingerprints {
    return fingerprints(incoming, this.#provenance, ignoredBy(this.#dependencies[incoming.dependency]));
  }

  #repeated(incoming: Incoming, { strict, loose }: Fingerprints): Entry | undefined {
    const writes = this.entries.filter(({ request, refused }) => request.write && !refused);
    const inDoubt = ({ request, confirmed, abandoned }: Entry): boolean =>
      !confirmed &&
      (!!abandoned || request.endMs !== undefined || !!request.fault || incoming.at - request.startMs >= sideBySideMs);
    const alike = writes.filter((entry) => entry.strict === strict || (entry.loose === loose && inDoubt(entry)));
    const sameKey = alike.find(({ request }) => incoming.key && request.idempotencyKey === incoming.key);
    const last = alike.at(-1);
    if (sameKey || !last || inDoubt(last)) return sameKey ?? last;

    const askedForAgain = new Set(alike.map(({ request }) => request.fingerprint)).size < this.#allowed;
    const changedSince = writes
      .slice(writes.indexOf(last) + 1)
      .some(({ request }) => request.path === last.request.path);
    return askedForAgain || (changedSince && settingMethods.includes(incoming.method)) ? undefined : last;
  }
}
