import fc from "fast-check";
import { expect, test } from "vitest";
import { FindingError } from "../../src/api/finding.ts";
import { parseTemplate } from "../../src/suite/template.ts";
import { Scope } from "../../src/suite/variables.ts";

const scopeOf = ({ vars = {}, testAccounts = {}, env = {}, given = {} } = {}) =>
  Scope.of({ vars, testAccounts }, { env: { SECRET: "hunter2", ...env }, vars: given, target: "http://127.0.0.1:1" });

const pieces = ["${env.SECRET}", "${a}", "$${", "${", "$1", "$&", "%2F", "../", ..."${}/?#&=@:;'\"\\.*+([ \n"];
const anyText = fc.string({
  unit: fc.oneof(fc.constantFrom(...pieces), fc.string({ unit: "binary", minLength: 1, maxLength: 1 })),
});
const holds = (...args) => fc.assert(fc.property(...args), { seed: 11, numRuns: 300 });

test("a captured value is never expanded again, even by way of another variable", () => {
  holds(anyText, (value) => {
    const scope = scopeOf({ vars: { wrapped: "<${a}>" } }).with({ a: value });
    expect(scope.text("${wrapped}")).toBe(`<${value}>`);
    expect(scope.value({ list: ["${a}"] })).toEqual({ list: [value] });
  });
});

test("values from the environment and --var are never expanded either", () => {
  holds(anyText, (value) => {
    expect(scopeOf({ env: { A: value }, given: { b: value } }).text("${env.A}|${b}")).toBe(`${value}|${value}`);
  });
});

test("any text can be written literally by escaping each ${", () => {
  holds(anyText, (text) => {
    expect(scopeOf().text(text.replaceAll("${", () => "$${"))).toBe(text);
  });
});

test("any template is split, or refused as a syntax error", () => {
  holds(anyText, (template) => {
    try {
      parseTemplate(template);
    } catch (error) {
      expect(error).toBeInstanceOf(SyntaxError);
    }
  });
});

test("one whole variable keeps its type", () => {
  holds(fc.jsonValue({ maxDepth: 2 }), (value) => {
    expect(scopeOf().with({ a: value }).value("${a}")).toEqual(value);
  });
});

test("a captured value stays one path segment and one parameter, directly or inside a variable", () => {
  const path = "${target}/orders/${a}/refunds?order=${a}&x=1";
  holds(anyText, fc.constantFrom(path, "${link}"), (value, template) => {
    const expand = () =>
      new URL(
        scopeOf({ vars: { link: path } })
          .with({ a: value })
          .url(template),
      );
    if (/^\.{0,2}$/.test(value)) return void expect(expand).toThrow(FindingError);
    const url = expand();
    expect(url.origin).toBe("http://127.0.0.1:1");
    expect(url.pathname.split("/").map(decodeURIComponent)).toEqual(["", "orders", value, "refunds"]);
    expect([...url.searchParams]).toEqual([
      ["order", value],
      ["x", "1"],
    ]);
  });
});

test("a value never changes the text of SQL", () => {
  holds(anyText, (value) => {
    const statement = scopeOf().with({ a: value }).sql("select ${a} where b = '${a}'");
    expect(statement).toEqual({ text: "select $1 where b = $2", values: [value, value] });
  });
});

test("in a pattern, a value matches itself and nothing else", () => {
  holds(anyText, anyText, (value, other) => {
    const pattern = new RegExp(scopeOf().with({ a: value }).pattern("^${a}$"), "u");
    expect([pattern.test(value), pattern.test(other)]).toEqual([true, other === value]);
  });
});

test("a guarded value that is no test account comes out of no method, whatever its source", () => {
  const testAccounts = { a: "^test_" };
  const sources = [
    (a) => scopeOf({ testAccounts }).with({ a }),
    (a) => scopeOf({ testAccounts, given: { a } }),
    (a) => scopeOf({ testAccounts, vars: { a: "${env.A}" }, env: { A: a } }),
  ];
  holds(
    anyText,
    fc.constantFrom(...sources),
    fc.constantFrom("text", "url", "value", "sql", "pattern"),
    (value, source, method) => {
      const use = (account) => source(account).withVars({ outer: "${a}" })[method]("${outer}");
      expect(() => use(`live_${value}`)).toThrow("not a test account");
      expect(JSON.stringify(use(`test_${value}`))).toContain("test_");
    },
  );
});

test("--var wins over every other source", () => {
  expect(
    scopeOf({ vars: { a: 1 }, given: { a: "given" } })
      .with({ a: 2 })
      .withVars({ a: 3 })
      .text("${a}"),
  ).toBe("given");
});

test("variables that refer to each other at random give a value or a finding", () => {
  const names = ["a", "b", "c", "d"];
  const template = fc
    .array(fc.constantFrom("x", ...names.map((name) => `\${${name}}`)), { maxLength: 3 })
    .map((parts) => parts.join(""));
  holds(fc.dictionary(fc.constantFrom(...names), template), (vars) => {
    let text = "";
    try {
      text = scopeOf({ vars }).text("${a}");
    } catch (error) {
      expect(error).toBeInstanceOf(FindingError);
    }
    expect(text).toMatch(/^x*$/);
  });
});
