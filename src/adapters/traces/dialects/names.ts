import { literally } from "../../../base/text.ts";

// How a name in a trace is matched with a tool that the suite declares.

/** Without the server that MCP's clients put before it: `mcp__payments__refund`, `payments.refund`. */
const withoutServer = (name: string): string => name.replace(/^.*(__|[.:/])/, "");
const lettersOf = (name: string): string => name.replace(/[^\p{L}\p{N}]/gu, "").toLowerCase();

/** The declared tool that one of a call's names surely means. Tracers change a name's case and what joins its words. */
export function declaredName(names: readonly string[], declared: readonly string[]): string | undefined {
  const exact = names.find((name) => declared.includes(name));
  if (exact !== undefined) return exact;
  const bare = names.map(withoutServer);
  const [whole, letters] = [names.map(lettersOf), bare.map(lettersOf)];
  const [respelt, ...others] = declared.filter(
    (tool) =>
      letters.includes(lettersOf(tool)) || [tool, withoutServer(tool)].some((one) => whole.includes(lettersOf(one))),
  );
  return bare.find((name) => declared.includes(name)) ?? (others.length === 0 ? respelt : undefined);
}

const wordsOf = (name: string): string[] => name.split(/[^\p{L}\p{N}]+|(?<=\p{Ll})(?=\p{Lu})/u).filter(Boolean);

/** Whether the call of an undeclared tool may be a call of this one, under a server's or a plugin's name. */
export function mayBeCallOf(called: string, tool: string): boolean {
  const [given, wanted] = [wordsOf(called.replace(/[-_ ]?(v?\d+|[Tt]ool|[Aa]sync)$/, "")), wordsOf(tool)];
  const [short, long] = given.length < wanted.length ? [given, wanted] : [wanted, given];
  const endsAlike = lettersOf(long.slice(-short.length).join("")) === lettersOf(short.join(""));
  // `order_lookup` is more likely another tool than `lookup`, but Semantic Kernel's `Orders-lookup` is not.
  return endsAlike && (short.length > 1 || long.length === 1 || /^\p{Lu}\w*-[^-_]+$/u.test(called));
}

/** The pattern for each declared tool, made once. */
const patterns = new Map<string, RegExp>();

/** Finds `refund` in "Tool: refund", "refund_tool" and "mcp__pay__refund", but not in "get_refund". */
export function mentionOf(tool: string): RegExp {
  let pattern = patterns.get(tool);
  if (!pattern) {
    const words = wordsOf(tool);
    const name = words.length > 1 ? words.map(literally).join("[-_ .]*") : literally(tool);
    const bare = `((tool|call|run|execute|invoke)_)*${name}([-_]?(tool|call))*`;
    pattern = new RegExp(`(^|[\\s.:/(["'=#]|__${tool.includes("_") ? "|-" : ""})${bare}($|[\\s.:/()\\]"'])`, "i");
    patterns.set(tool, pattern);
  }
  return pattern;
}
