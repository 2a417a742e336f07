import { expect, it } from "vitest";
import { isMet, row } from "../../bench/figure.ts";
import { measure } from "../../bench/local/real-model.ts";
import { freePort } from "../support/server.ts";
import { root } from "../support/smoke.ts";
import { installed, startServer } from "./programs.ts";

it("agrees with the ledger about whatever a real model does", { timeout: 3_600_000 }, async (context) => {
  const port = await freePort();
  const server = [
    ...["nice", "-n", "19", "llama-server", "--offline", "--model", installed("model/model.gguf"), "--port", `${port}`],
    ...["--threads", "1", "--parallel", "1", "--ctx-size", "4096", "--temp", "0", "--predict", "120"],
    ...["--chat-template-file", `${root}test/compat/smollm2-tools.jinja`],
  ];
  const url = await startServer(context, server, port);
  await expect.poll(async () => (await fetch(`${url}/health`)).ok, { timeout: 300_000 }).toBe(true);
  const figures = await measure(`${url}/v1`);
  console.log(figures.map(row).join("\n"));
  expect(figures.filter((figure) => !isMet(figure))).toEqual([]);
  expect(figures.find(({ name }) => name.includes("with a call"))?.samples[0]).toBeGreaterThan(0);
});
