import { compile, type JSONPathQuery, type JSONValue } from "json-p3";
import { messageOf } from "./errors.ts";

const compiled = new Map<string, JSONPathQuery>();

function queryFor(path: string): JSONPathQuery {
  const query = compiled.get(path) ?? compile(path);
  compiled.set(path, query);
  return query;
}

/** Why this is not an RFC 9535 JSONPath, if it is not. */
export function pathProblem(path: string): string | undefined {
  try {
    queryFor(path);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

/** Whether the path can select one value at most. */
export function isSingular(path: string): boolean {
  return queryFor(path).singularQuery();
}

export function selectAll(data: unknown, path: string): unknown[] {
  return data === undefined
    ? []
    : queryFor(path)
        .query(data as JSONValue)
        .values();
}

/** The first value that the path selects, or undefined. */
export function select(data: unknown, path: string): unknown {
  return selectAll(data, path)[0];
}
