import { expect, it } from "vitest";
import { Document, parse } from "yaml";
import { plainYaml } from "../../src/reports/yaml.ts";

it.each(["a\u009b2J", "a\u202eb", "a\u001b[2J", "a\u0085b\u2028c", "one\n::error::two", "\\##vso[task.complete]"])(
  "escapes %j as a key and as a value, and reads it back",
  (text) => {
    const data = { [text]: [text, `${"long ".repeat(30)}\n${text}`] };
    const yaml = plainYaml(new Document(data));
    expect(yaml).not.toMatch(/[^\P{Cc}\n]|[\u2028\u202e]|^\s*::|##vso/mu);
    expect(parse(yaml)).toEqual(data);
  },
);

it("leaves ordinary lines as a block", () => {
  expect(plainYaml(new Document({ script: "one\ntwo\n" }))).toBe("script: |\n  one\n  two\n");
});
