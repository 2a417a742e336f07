import { expect, it } from "vitest";
import { program } from "../../scripts/generate/flags.ts";
import { blocksOf, inlinesOf, pages } from "./pages.ts";

/** The words after each `smoke` that stands where a shell takes a command. */
function callsIn(script: string) {
  const simple = script
    .replace(/\\\n/g, " ")
    .replace(/"[^"\n]*"|'[^'\n]*'/g, "TEXT")
    .replace(/(^|\s)#.*/g, "")
    .split(/[\n|&;()]/);
  return simple.flatMap((line) => {
    const call = /^\s*(?:\$ |do |then )?(?:\w+=\S*\s+)*(?:npx |node \S*?)?smoke(?:\.js)?\s+([^<>]*)/.exec(line);
    return call ? [call[1]!.trim().split(/\s+/)] : [];
  });
}

function problemWith(words: string[]) {
  let command = program;
  let hasArgument = false;
  const rest = [...words];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (/^-./.test(word)) {
      const [flag, attached] = word.split("=");
      if (flag === "--help" || (flag === "--version" && command === program)) continue;
      const option = command.options.find(({ long, short }) => flag === long || flag === short);
      if (!option) return `${command.name()} has no flag ${flag}`;
      const value = attached ?? (option.required ? rest.shift() : undefined);
      if (value && /^[a-z-]+$/.test(value) && option.argChoices?.includes(value) === false) {
        return `${flag} does not take ${value}`;
      }
      continue;
    }
    const inner = hasArgument ? undefined : command.commands.find((one) => one.name() === word);
    if (inner) command = inner;
    else if (command.registeredArguments.length > 0) hasArgument = true;
    else if (/^[a-z]/.test(word)) return `${command.name()} has no command ${word}`;
  }
  return undefined;
}

const problemsIn = (script: string) => callsIn(script).flatMap((words) => problemWith(words) ?? []);

const scripts = [
  ...blocksOf(["sh", "bash", "shell", "console"]),
  ...pages.flatMap((page) =>
    inlinesOf(page)
      .filter(({ type }) => type === "code_inline")
      .map(({ content }) => ({ place: page.path, text: content })),
  ),
];

it("shows only commands and flags that exist, in shell blocks and in running text", () => {
  expect(scripts.flatMap(({ text }) => callsIn(text)).length).toBeGreaterThan(50);
  expect(scripts.flatMap(({ place, text }) => problemsIn(text).map((problem) => `${place}: ${problem}`))).toEqual([]);
});

it.each([
  ["smoke rnu", "smoke has no command rnu"],
  ["npx smoke rollout state agent", "rollout has no command state"],
  ["A=1 node dist/smoke.js run cases \\\n  --taget x", "run has no flag --taget"],
  ["cat x | smoke rollout abort agent --watch # now", "abort has no flag --watch"],
  ["smoke run --format xml > out", "--format does not take xml"],
])("notices what is wrong with %j", (script, problem) => {
  expect(problemsIn(script)).toEqual([problem]);
});
