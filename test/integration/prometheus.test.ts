import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from "vitest";
import { createHttp } from "../../src/adapters/http/client.ts";
import { metricSchema } from "../../src/api/resource/watch.ts";
import { listen, shut } from "../../src/base/listen.ts";
import { watchArguments, withLine } from "../../src/controller/jobs.ts";
import { readMetric } from "../../src/live/job/metrics.ts";
import type { WatchLog } from "../../src/rollout/observed.ts";
import { folder } from "../support/folder.ts";
import { root } from "../support/smoke.ts";

const patiently = { timeout: 60_000 };
const anyPort = { host: "127.0.0.1", port: 0 };
const http = createHttp();
const exposition = `reversals{revision="new",customer="cus_jane"} 0.5
reversals{revision="new",customer="cus_omar"} 3
reversals{revision="old",customer="cus_jane"} 0
`;

const target = createServer((_, response) => response.end(exposition));
/** Prometheus checks no bearer token itself, so one that needs it stands behind a proxy. */
const proxy = createServer((incoming, response) => {
  if (incoming.headers.authorization !== "Bearer letmein") return void response.writeHead(401).end("Unauthorized");
  const { method, headers } = incoming;
  incoming.pipe(
    request(`${url}${incoming.url}`, { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
    ),
  );
});
let prometheus: ReturnType<typeof spawn>;
let url: string;
let guardedUrl: string;

function read(query: string, more: object = {}, prometheus: object = {}, token?: string) {
  const metric = metricSchema.parse({ name: "reversals", max: 1, ...more, prometheus: { url, query, ...prometheus } });
  return readMetric({ metric, index: 0, revision: "new", env: { SMOKE_METRIC_TOKEN_0: token } }, http);
}

beforeAll(async () => {
  const program = process.env.PROMETHEUS_BIN;
  if (!program) throw new Error("these tests need PROMETHEUS_BIN; see .ci/install/prometheus.sh");
  const job = { job_name: "agent", static_configs: [{ targets: [`127.0.0.1:${await listen(target, anyPort)}`] }] };
  const home = folder({
    "prometheus.yml": JSON.stringify({ global: { scrape_interval: "500ms" }, scrape_configs: [job] }),
  });
  guardedUrl = `http://127.0.0.1:${await listen(proxy, anyPort)}`;
  const flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"];
  prometheus = spawn(program, flags, { cwd: home });
  let log = "";
  prometheus.stderr!.on("data", (chunk) => (log += chunk));
  await vi.waitUntil(() => /"Listening on" address=\S+\s/.test(log), patiently);
  url = `http://${/"Listening on" address=(\S+)/.exec(log)![1]}`;
  await vi.waitUntil(async () => (await read("count(reversals)")).result.startsWith("3"), patiently);
});

afterAll(async () => {
  if (prometheus?.kill()) await once(prometheus, "exit");
  await Promise.all([shut(target), shut(proxy), http.close()]);
});

it.each([
  ['min(reversals{revision="${revision}"})', {}, "passed", "0.5"],
  ['reversals{revision="${revision}"}', {}, "failed", "3, above its max of 1"],
  ['reversals{revision="${revision}"}', { max: 3 }, "passed", "2 series within bounds"],
  ["min(reversals)", { min: 0.1 }, "failed", "0, below its min of 0.1"],
  ["1 + 0", {}, "passed", "1"],
  ["1 / 0", {}, "failed", "Infinity, above its max of 1"],
  ["-1 / 0", { min: 0 }, "failed", "-Infinity, below its min of 0"],
  ["0 / 0", {}, "empty", "an empty result or NaN"],
  ['reversals{revision="a&b=+"}', {}, "empty", "an empty result or NaN"],
  ["sum(", {}, "error", expect.stringMatching(/answered 400.*parse error/)],
  ["reversals[1m]", {}, "error", expect.stringContaining("no scalar and no instant vector")],
  ['"text"', {}, "error", expect.stringContaining("no scalar and no instant vector")],
  ["reversals / on (revision) reversals", {}, "error", expect.stringMatching(/answered 422 \(execution\)$/)],
])("reads %s with %o as %s", async (query, bounds, state, result) => {
  expect(await read(query, bounds)).toMatchObject({ state, result });
});

it("takes a wrong token, a missing one and a wrong path for errors", async () => {
  const guarded = { url: guardedUrl, tokenSecret: { name: "monitoring" } };
  expect(await read("1", {}, guarded, "letmein\n")).toMatchObject({ state: "passed" });
  expect(await read("1", {}, guarded, "wrong")).toMatchObject({
    state: "error",
    result: expect.stringMatching(/401$/),
  });
  expect((await read("1", {}, guarded)).result).toContain("the Secret monitoring has no key token");
  expect(await read("1", {}, { url: `${url}/graph/none` })).toMatchObject({ state: "error" });
});

it("is asked by a rollout's watch, whose log tells the controller and names no series", async () => {
  const prometheus = {
    url: guardedUrl,
    query: 'reversals{revision="${revision}"}',
    tokenSecret: { name: "monitoring" },
  };
  const metrics = [metricSchema.parse({ name: "reversals", prometheus, max: 1 })];
  const spec = { candidate: "new", stable: "old", suite: "", metrics, stableToo: [], fingerprint: "" };
  const args = [`${root}dist/smoke.js`, ...watchArguments(`${root}cases`, spec), "--listen=127.0.0.1:0"];
  const watch = spawn(process.execPath, args, { env: { SMOKE_METRIC_TOKEN_0: "letmein" } });
  onTestFinished(() => void watch.kill());
  let output = "";
  watch.stdout.on("data", (chunk) => (output += chunk));
  const log = () => output.split("\n").reduce<WatchLog>(withLine, {});
  await expect.poll(() => log().progress?.metrics[0]?.lastFailed?.result, patiently).toBe("3, above its max of 1");
  expect(output).not.toMatch(/cus_|letmein/);
});

it("takes a server that has stopped for an error", async () => {
  prometheus.kill();
  await once(prometheus, "exit");
  expect(await read("1")).toMatchObject({ state: "error" });
});
