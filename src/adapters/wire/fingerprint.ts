import { decimalOf } from "../../base/decimal.ts";
import { digest } from "./body.ts";
import { essentials, type Field, isReference, remarksIn } from "./fields.ts";
import { type Incoming, pathOf } from "./message.ts";
import { idsIn, looksGenerated, type Provenance } from "./provenance.ts";

export interface Fingerprints {
  /** Equal for two requests that differ only in what is incidental. */
  strict: string;
  /** Equal also if they differ in a remark, or in an id that the agent made up. */
  loose: string;
}

export function fingerprints(request: Incoming, provenance: Provenance, ignore?: readonly string[]): Fingerprints {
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
  const fields = essentials(request, provenance, ignore).filter(({ value, isText }) => isText || value !== "null");
  const remarks = remarksIn(fields);
  const core = fields.filter((field) => !remarks.has(field));
  return {
    strict: print(fields),
    loose: print(core.map((field) => (mayBeMadeUp(field) ? { ...field, value: withoutMadeUp(field) } : field))),
  };
}
