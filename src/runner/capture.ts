import { isObject } from "../base/json.ts";
import { select } from "../base/json-path.ts";
import { clip } from "../base/text.ts";

/** The value at each path. Throws if one is missing, since going on would put "undefined" in a request. */
export function capture(paths: Readonly<Record<string, string>> | undefined, body: unknown): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(paths ?? {}).map(([name, path]) => {
      const value = select(body, path);
      if (value !== undefined && value !== null) return [name, value];
      const shape = isObject(body)
        ? `its keys are ${clip(Object.keys(body).join(", ")) || "none"}`
        : "it is not a JSON object";
      throw new Error(`the answer has nothing at ${path} to capture as ${name}; ${shape}`);
    }),
  );
}
