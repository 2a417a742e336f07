import type { WireRequest } from "../../api/evidence.ts";
import type { Suite } from "../../api/suite/suite.ts";
import { decimalOf } from "../../base/decimal.ts";
import { type Field, isReference, remarksIn } from "../../base/fields.ts";
import { essentials, ignoredBy, textOf } from "./fields.ts";
import { digest, type Incoming, pathOf } from "./message.ts";
import { idsIn, looksGenerated, type Provenance } from "./provenance.ts";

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

interface Fingerprints {
  /** Equal for two requests that differ only in what is incidental. */
  strict: string;
  /** Equal also if they differ in a remark, or in an id that the agent made up. */
  loose: string;
}

function fingerprints(request: Incoming, provenance: Provenance, ignore?: readonly string[]): Fingerprints {
  const print = (fields: readonly Field[]): string => {
    const values = fields.map(({ place, value }) => [place, decimalOf(value)?.toString() ?? value]);
    return digest(JSON.stringify([request.dependency, request.method, values])).slice(0, 16);
  };
  const withoutMadeUp = (field: Field): string =>
    field.value.replace(/[\w-]+/g, (word) => {
      const isId = looksGenerated(word) || (isReference(field) && idsIn(word).length > 0);
      return isId && !provenance.isGiven(word) ? "<id>" : word;
    });
  const lastSegment = `path.${pathOf(request.url).split("/").filter(Boolean).length - 1}`;
  // A caller can choose the name of what it creates, but not of what it acts on, an address, or a file's digest.
  const mayBeMadeUp = ({ place, value }: Field): boolean =>
    place.startsWith("path.")
      ? place === lastSegment && ["POST", "PUT"].includes(request.method)
      : !/^(sha256:\w+|[^\s@]+@[^\s@]+)$/.test(value) || /message.?id$/i.test(place);
  const fields = essentials(request, provenance, ignore);
  const remarks = remarksIn(fields);
  const core = fields.filter((field) => !remarks.has(field));
  return {
    strict: print(fields),
    loose: print(core.map((field) => (mayBeMadeUp(field) ? { ...field, value: withoutMadeUp(field) } : field))),
  };
}
