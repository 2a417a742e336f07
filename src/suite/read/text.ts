import { isUtf8 } from "node:buffer";
import { encodingOf, textIn } from "../../base/encoding.ts";

/** Why a file cannot be read. */
export class Unreadable extends Error {
  readonly line: number | undefined;

  constructor(message: string, line?: number) {
    super(message);
    this.line = line;
  }
}

/** UTF-8 or UTF-16 text, without its byte-order mark and with plain line feeds. */
export function decodeText(bytes: Buffer): string {
  const text = decode(bytes).replace(/\r+\n|\r/g, "\n");
  const zero = text.indexOf("\0");
  if (zero >= 0) throw new Unreadable("it is not text in UTF-8 or UTF-16; save it as UTF-8", lineAt(text, zero));
  // Old Windows tools end a file with Ctrl-Z, and files that were joined can have several marks.
  return (text.endsWith("\x1a") ? text.slice(0, -1) : text).replace(/^\ufeff+/gm, "");
}

function decode(bytes: Buffer): string {
  const text = textIn(bytes);
  if (encodingOf(bytes) !== "utf-8") {
    if (bytes.length % 2 === 1) throw new Unreadable("it is UTF-16 that ends in half a character; save it as UTF-8");
    return text;
  }
  if (isUtf8(bytes)) return text;
  const message = "it is not UTF-8 or UTF-16, and other encodings cannot be told apart; save it as UTF-8";
  throw new Unreadable(message, lineAt(text, text.indexOf("\ufffd")));
}

function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split("\n").length;
}
