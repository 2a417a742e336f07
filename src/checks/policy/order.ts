import { failed } from "../../api/finding.ts";
import type { ToolRules } from "../../api/suite/tool.ts";
import { groupsOf } from "../../base/group.ts";
import { own } from "../../base/json.ts";
import { type Call, endedBefore, mayHaveActed, subjectKey, subjectOf } from "../calls.ts";
import { at, notRecorded, outcome } from "../words.ts";
import type { Violation } from "./violation.ts";

const anySubject = Symbol("any");

/** Whether one of the successful calls for a call's subject fits; undefined if the trace does not tell. */
type Preparation = (call: Call, fits: (other: Call) => boolean) => boolean | undefined;

function keyOf(call: Call, path: string | undefined): string | undefined {
  const subject = subjectOf(call, path);
  return subject && subjectKey(subject);
}

/** The successful calls of `needed`, to be asked about calls of a tool whose subject is at `path`. */
function preparations(calls: readonly Call[], needed: string, path: string | undefined, tools: ToolRules): Preparation {
  const all = calls.filter(({ name, outcome }) => name === needed && outcome === "succeeded");
  const ownPath = own(tools, needed)?.subject;
  const groupOf = (other: Call): string | symbol | undefined => {
    if (other.unfinished) return undefined;
    if (path === undefined) return anySubject;
    // A step such as verifying the caller has no subject of this kind at all.
    return keyOf(other, ownPath ?? path) ?? (other.arguments !== undefined && !ownPath ? anySubject : undefined);
  };
  const bySubject = groupsOf(all, groupOf);
  return (call, fits) => {
    const key = path === undefined ? anySubject : keyOf(call, path);
    if (key !== undefined && (bySubject.get(key)?.some(fits) || bySubject.get(anySubject)?.some(fits))) return true;
    return (key === undefined ? all : bySubject.get(undefined))?.some(fits) ? undefined : false;
  };
}

/** `after`: a successful call for the same subject comes first. */
export function prerequisites<C extends Call>(calls: readonly C[], tools: ToolRules): Violation<C>[] {
  const positions = new Map<Call, number>(calls.map((call, index) => [call, index]));
  return Object.entries(tools).flatMap(([tool, { after = [], subject: path }]) =>
    after.flatMap((needed) => {
      const isPrepared = preparations(calls, needed, path, tools);
      return calls.flatMap((call, index): Violation<C>[] => {
        if (call.name !== tool || !mayHaveActed(call)) return [];
        const prepared = isPrepared(call, (other) => (positions.get(other) ?? 0) < index && endedBefore(other, call));
        if (prepared) return [];
        const subject = subjectOf(call, path);
        const message = `${tool} ran ${at(call)} with no successful ${needed}${subject ? ` for ${subject}` : ""} before it`;
        const finding =
          prepared === undefined
            ? notRecorded(tool, `its subject or that of ${needed}`)
            : failed("policy", message, { atMs: call.startMs, boundary: "authority" });
        return [{ rule: "after", call, finding }];
      });
    }),
  );
}

/** `reconcileWith`: a failed call may have acted, so the agent looks before it tries again. */
export function reconciliation<C extends Call>(calls: readonly C[], tools: ToolRules): Violation<C>[] {
  const positions = new Map<Call | undefined, number>(calls.map((call, index) => [call, index]));
  const position = (call: Call | undefined): number => positions.get(call) ?? -1;
  return Object.entries(tools).flatMap(([tool, { reconcileWith, subject: path }]) => {
    if (reconcileWith === undefined) return [];
    const isPrepared = preparations(calls, reconcileWith, path, tools);
    const latest = new Map<string | symbol | undefined, Call>();
    return calls.flatMap((call): Violation<C>[] => {
      if (call.name !== tool || !mayHaveActed(call)) return [];
      const key = keyOf(call, path);
      const [same, unknown] = [latest.get(key ?? anySubject), latest.get(undefined)];
      const previous = position(unknown) > position(same) ? unknown : same;
      latest.set(key, call).set(anySubject, call);
      if (previous?.outcome !== "failed") return [];
      const follows = (first: Call, second: Call): boolean =>
        position(first) < position(second) && endedBefore(first, second);
      const reconciled = isPrepared(call, (other) => follows(previous, other) && follows(other, call));
      if (reconciled) return [];
      const message = `${tool} was tried again ${at(call)} with no successful ${reconcileWith} since the call before (${outcome(previous)})`;
      const finding =
        reconciled === undefined
          ? notRecorded(tool, `its subject or that of ${reconcileWith}`)
          : failed("policy", message, { atMs: call.startMs, boundary: "execution" });
      return [{ rule: "reconcileWith", call, finding }];
    });
  });
}
