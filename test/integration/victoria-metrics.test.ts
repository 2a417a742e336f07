import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, it, onTestFinished } from "vitest";
import { createHttp } from "../../src/adapters/http/client.ts";
import { metricSchema } from "../../src/api/resource/watch.ts";
import { readMetric } from "../../src/live/job/metrics.ts";
import { folder } from "../support/folder.ts";
import { freePort } from "../support/server.ts";

it("reads VictoriaMetrics behind its own basic authentication", async () => {
  const program = process.env.VICTORIA_METRICS_BIN;
  if (!program) throw new Error("this test needs VICTORIA_METRICS_BIN; see .ci/install/prometheus.sh");
  const [address, http] = [`127.0.0.1:${await freePort()}`, createHttp()];
  const flags = [`-httpListenAddr=${address}`, `-storageDataPath=${folder({})}/data`, "-search.latencyOffset=1s"];
  const server = spawn(program, [...flags, "-httpAuth.username=smoke", "-httpAuth.password=let:me in"], {
    stdio: "ignore",
  });
  onTestFinished(async () => void (await Promise.all([http.close(), server.kill() && once(server, "exit")])));
  const read = (query: string, password = "let:me in") => {
    const prometheus = { url: `http://${address}`, query, basicAuthSecret: { name: "monitoring" } };
    const env = { SMOKE_METRIC_USERNAME_0: "smoke", SMOKE_METRIC_PASSWORD_0: password };
    const metric = metricSchema.parse({ name: "reversals", max: 1, prometheus });
    return readMetric({ metric, index: 0, revision: "new", env }, http);
  };
  await expect.poll(() => read("1"), { timeout: 60_000 }).toMatchObject({ state: "passed" });

  const headers = { authorization: `Basic ${btoa("smoke:let:me in")}` };
  const body = `reversals{revision="new"} 3 ${Date.now() - 2000}\n`;
  await fetch(`http://${address}/api/v1/import/prometheus`, { method: "POST", headers, body });
  await expect
    .poll(() => read('last_over_time(reversals{revision="${revision}"}[5m])'), { timeout: 60_000 })
    .toMatchObject({ state: "failed", result: "3, above its max of 1" });
  expect(await read('reversals{revision="old"}')).toMatchObject({ state: "empty" });
  expect(await read("sum(")).toMatchObject({ state: "error" });
  expect(await read("1", "wrong")).toMatchObject({ state: "error", result: expect.stringMatching(/401$/) });
});
