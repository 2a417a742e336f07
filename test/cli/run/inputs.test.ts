import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { readInputs } from "../../../src/cli/run/inputs.ts";
import { folder } from "../../support/folder.ts";

it.each([
  ["a line of spaces", "A=1\n  \nSHOP_STAGE=sandbox\n"],
  ["an indented comment", "A=1\n  # where to run\nSHOP_STAGE=sandbox"],
  ["an empty value", "A=\nSHOP_STAGE=sandbox\n"],
  ["a line that sets nothing", "[shop]\nSHOP_STAGE=sandbox\n"],
  ["a value of several lines", 'A="1\n2"\nexport SHOP_STAGE = "sandbox" # ours\n'],
  ["a mark and carriage returns, in UTF-16", Buffer.from("\ufeffA=1\r\n\r\nSHOP_STAGE=sandbox\r\n", "utf16le")],
])("an env file's variable is read after %s", (_, content) => {
  const path = join(folder(), "test.env");
  writeFileSync(path, content);
  expect(readInputs({ envFile: [path] }).env.SHOP_STAGE).toBe("sandbox");
});
