import { isObject } from "../../base/json.ts";

// Servers that imitate a protocol leave out or null much of it, so each field is read on its own terms.

export type Fields = Record<string, unknown>;

export function objectOf(value: unknown): Fields {
  return isObject(value) ? value : {};
}

export function objectsOf(value: unknown): Fields[] {
  return Array.isArray(value) ? value.filter(isObject) : [];
}

export function stringOf(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

/** The texts that are there, one a line; undefined if none is. */
export function lines(texts: readonly unknown[]): string | undefined {
  const found = texts.filter((text) => typeof text === "string");
  return found.length > 0 ? found.join("\n") : undefined;
}

/** A message's content, which is text or a list of parts. */
export function contentText(content: unknown): string | undefined {
  if (!Array.isArray(content)) return stringOf(content);
  return lines(content.map((part) => (isObject(part) ? (part.text ?? part.refusal) : part)));
}
