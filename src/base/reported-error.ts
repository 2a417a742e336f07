import { asText, isObject } from "./json.ts";
import { clip } from "./text.ts";

/** The error that a body or a result reports in one of the usual ways, although its status said that all was well. */
export function errorInBody(body: unknown): string | undefined {
  if (!isObject(body)) return undefined;
  const reported = [body.error, body.errors, body.errorType && body.errorMessage].find((error) =>
    typeof error === "object" && error !== null ? Object.keys(error).length > 0 : Boolean(error),
  );
  if (reported !== undefined) return clip(asText(reported));
  const isFlagged = body.ok === false || body.success === false || (body.isError ?? body.is_error) === true;
  return isFlagged || body.status === "error" || body.type === "error" ? clip(asText(body)) : undefined;
}
