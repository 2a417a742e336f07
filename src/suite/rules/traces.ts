import { reportsToolCalls } from "../../api/suite/agent.ts";
import { keysAboutCalls } from "../../api/suite/expect.ts";
import { error, type Path, type Problem, warning } from "../problem.ts";
import { type Context, entriesOf, type Outline } from "./outline.ts";

const actionRules = ["after", "needsConfirmation", "reconcileWith", "limit"] as const;
const sourcePath = ["traces", "source"];

/** What is expected of tool calls needs some way to see them. */
export function traces(context: Context): Problem[] {
  const { source } = context.suite.traces;
  return [
    ...settings(context),
    ...(source === "none" ? withoutCalls(context) : []),
    ...(source === "none" || source === "reply" ? withoutSpans(context) : []),
    ...context.cases
      .filter(({ testCase }) => source === "none" || testCase.probe)
      .flatMap(callExpectations)
      .map((path) =>
        error(
          path,
          source === "none"
            ? "cannot be checked with traces.source: none; expect the tool's ledger instead"
            : "a probe involves no agent, so it has no tool calls",
        ),
      ),
  ];
}

function callExpectations({ expectations }: Outline): Path[] {
  return expectations.flatMap(({ expect, path }) =>
    keysAboutCalls.filter((key) => expect[key] !== undefined).map((key) => [...path, key]),
  );
}

function settings({ suite: { traces, agent }, inputs, sending }: Context): Problem[] {
  const { source, url } = traces;
  if (source === "reply" && agent && !reportsToolCalls(agent)) {
    const what = agent.await ? "an agent with await" : `the ${agent.protocol} protocol`;
    return [
      error(
        sourcePath,
        `${what} reports no tool calls in its reply; use receiver or a trace store, or none with ledgers`,
        [["agent", "protocol"]],
      ),
    ];
  }
  if (url !== undefined) {
    return source === "receiver"
      ? [warning(["traces", "url"], "is not used; set source to tempo, jaeger or relay", [sourcePath])]
      : [];
  }
  if (source === "tempo" || source === "jaeger")
    return [error(sourcePath, `${source} needs traces.url`, [["traces", "url"]])];
  const lacksRelay = source === "relay" && sending && !inputs.env.SMOKE_RELAY_URL;
  return lacksRelay
    ? [error(sourcePath, "relay needs traces.url, or SMOKE_RELAY_URL in the environment", [["traces", "url"]])]
    : [];
}

function withoutCalls({ suite }: Context): Problem[] {
  const unseen = "cannot be checked with traces.source: none, which shows no tool calls";
  return [
    ...(suite.undeclaredTools === "fail" ? [error(["undeclaredTools"], unseen)] : []),
    ...entriesOf(suite.tools).flatMap(([name, tool]) => [
      ...actionRules.filter((key) => tool[key]).map((key) => error(["tools", name, key], unseen)),
      ...(["arguments", "result"] as const)
        .filter((key) => tool[key])
        .map((key) => warning(["tools", name, key], unseen)),
      ...(tool.sideEffect && tool.ledger === undefined
        ? [
            error(
              ["tools", name, "sideEffect"],
              "with traces.source: none, a side effect is seen only in a ledger; name one in `ledger`",
              [["tools", name, "ledger"]],
            ),
          ]
        : []),
    ]),
  ];
}

function withoutSpans({ suite: { traces, agent } }: Context): Problem[] {
  const paths = [
    traces.require.length > 0 && ["traces", "require"],
    agent?.revision?.resourceAttribute !== undefined && ["agent", "revision", "resourceAttribute"],
  ];
  return paths.flatMap((path) =>
    path ? [error(path, `needs spans, and traces.source: ${traces.source} gives none`)] : [],
  );
}
