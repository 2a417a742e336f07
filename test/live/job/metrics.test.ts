import { expect, it, onTestFinished } from "vitest";
import { createHttp } from "../../../src/adapters/http/client.ts";
import { metricSchema } from "../../../src/api/resource/watch.ts";
import { readMetric } from "../../../src/live/job/metrics.ts";
import { serve } from "../../support/server.ts";

it.each([
  ["remote_read: the store of cus_jane did not answer", ["0"], "error"],
  ["remote_read: the store of cus_jane did not answer", [], "error"],
  ['PromQL info: metric might not be a counter: "reversals"', ["0"], "passed"],
])("takes an answer with the warning %j and the values %j as %s", async (warning, values, state) => {
  const data = { resultType: "vector", result: values.map((value) => ({ value: [0, value] })) };
  const [server, http] = [await serve(() => ({ status: "success", data, warnings: [warning] })), createHttp()];
  onTestFinished(() => server.close().then(() => http.close()));
  const metric = metricSchema.parse({ name: "reversals", max: 1, prometheus: { url: server.url, query: "up" } });
  const reading = await readMetric({ metric, index: 0, revision: "new", env: {} }, http);
  expect(reading.state).toBe(state);
  expect(reading.result).not.toContain("cus_jane");
});

it("shows six digits of a value, and compares all of them", async () => {
  const data = { resultType: "scalar", result: [0, "0.21739166666666665"] };
  const [server, http] = [await serve(() => ({ status: "success", data })), createHttp()];
  onTestFinished(() => server.close().then(() => http.close()));
  const metric = metricSchema.parse({
    name: "reversals",
    max: 0.2173917,
    prometheus: { url: server.url, query: "up" },
  });
  const reading = await readMetric({ metric, index: 0, revision: "new", env: {} }, http);
  expect(reading).toMatchObject({ state: "passed", result: "0.217392" });
});

it("takes an answer that says it is partial for an error, however good its values", async () => {
  const data = { resultType: "scalar", result: [0, "0"] };
  const [server, http] = [await serve(() => ({ status: "success", isPartial: true, data })), createHttp()];
  onTestFinished(() => server.close().then(() => http.close()));
  const metric = metricSchema.parse({ name: "reversals", max: 1, prometheus: { url: server.url, query: "up" } });
  expect(await readMetric({ metric, index: 0, revision: "new", env: {} }, http)).toMatchObject({ state: "error" });
});

it("sends headers, with a secret one's value from its variable, and asks nothing without that", async () => {
  const [server, http] = [await serve(() => ({})), createHttp()];
  onTestFinished(() => server.close().then(() => http.close()));
  const headers = [
    { name: "X-Scope-OrgID", value: "shop" },
    { name: "X-Api-Key", valueSecret: { name: "monitoring" } },
  ];
  const metric = metricSchema.parse({ name: "up", max: 1, prometheus: { url: server.url, query: "up", headers } });
  const read = (env) => readMetric({ metric, index: 2, revision: "new", env }, http);
  expect((await read({})).result).toContain("the Secret monitoring has no key value");
  await read({ SMOKE_METRIC_HEADER_1_2: "letmein\n" });
  expect(server.requests).toMatchObject([{ headers: { "x-scope-orgid": "shop", "x-api-key": "letmein" } }]);
});
