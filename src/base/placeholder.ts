const placeholder =
  /^(__redacted__|redacted|\*{3,}|\[object object\]|[[<](redacted|filtered|masked|hidden|omitted|scrubbed|truncated|not[ _-]?(serializable|specified|recorded)|unserializable|circular|maxdepth|fully masked)\b[^\]>]{0,80}[\]>])$/i;
const cutMark = /(\.\.\.|…) ?[[(<]truncated[^\])>]{0,60}[\])>]$/i;

/** What tracers write in place of a value, or of its end, that they were told, or were unable, to record. */
export function isPlaceholder(value: unknown): boolean {
  return typeof value === "string" && (placeholder.test(value.trim()) || cutMark.test(value.trim().slice(-100)));
}
