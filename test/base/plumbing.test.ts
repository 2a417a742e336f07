import { join } from "node:path";
import { Readable } from "node:stream";
import { expect, it } from "vitest";
import { parseAddress } from "../../src/base/listen.ts";
import { readCapped, readText, TooLargeError } from "../../src/base/read.ts";
import { folder } from "../support/folder.ts";

it("a stream is read up to its limit, and an endless one is refused", async () => {
  expect(await readCapped(Readable.from([Buffer.alloc(1024)]), 1024)).toHaveLength(1024);
  async function* endless() {
    for (;;) yield Buffer.alloc(1000);
  }
  await expect(readCapped(endless(), 1024)).rejects.toEqual(new TooLargeError(1024));
});

it.each([
  ["UTF-8 with a mark", Buffer.from("\ufeffcafé")],
  ["UTF-16 with a mark", Buffer.from("\ufeffcafé", "utf16le")],
  ["big-endian UTF-16 with none", Buffer.from("café", "utf16le").swap16()],
])("a file in %s gives its text", async (_, bytes) => {
  expect(await readText(join(folder({ file: bytes }), "file"), 1024)).toBe("café");
});

it.each([
  ["localhost:80", { host: "localhost", port: 80 }],
  ["[::1]:0", { host: "::1", port: 0 }],
  [":8080", { host: "", port: 8080 }],
  ["8080", undefined],
  ["localhost:65536", undefined],
])("the address %s is %j", (text, address) => {
  expect(parseAddress(text)).toEqual(address);
});
