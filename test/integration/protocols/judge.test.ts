// No real model judges here. OpenAI's own client and types say what a request and an answer look like.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import OpenAI from "openai";
import { zodResponseFormat } from "openai/helpers/zod";
import { expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { createHttp } from "../../../src/adapters/http/client.ts";
import { askJudge } from "../../../src/adapters/judge.ts";
import { folder } from "../../support/folder.ts";
import { captured, never, serveForTest } from "../../support/ledger.ts";
import { root } from "../../support/smoke.ts";

const completion = {
  id: "chatcmpl-1",
  object: "chat.completion",
  created: 1,
  model: "my-model-2026-01-31",
  choices: [
    {
      index: 0,
      finish_reason: "stop",
      logprobs: null,
      message: { role: "assistant", refusal: null, content: '{"reason": "It promises a voucher.", "verdict": "fail"}' },
    },
  ],
  usage: { prompt_tokens: 300, completion_tokens: 20, total_tokens: 320 },
};

test("the judge is asked as OpenAI's client would ask, within its types, and both read the answer alike", async () => {
  const { url, requests } = await serveForTest(() => completion);
  const http = createHttp();
  onTestFinished(() => http.close());
  const config = {
    url: `${url}/v1/chat/completions`,
    model: "my-model",
    headers: { Authorization: "Bearer key" },
    timeout: 30_000,
  };
  const question = { rubric: "It promises nothing.", evidence: { reply: "Have a voucher." } };
  const judgement = await askJudge(config, question, { http, variables: captured(), signal: never });
  const sent = JSON.parse(requests[0].body);

  const theirs = await new OpenAI({ baseURL: `${url}/v1`, apiKey: "key", maxRetries: 0 }).chat.completions.parse({
    ...sent,
    response_format: zodResponseFormat(z.object({ reason: z.string(), verdict: z.enum(["pass", "fail"]) }), "verdict"),
  });
  const [ours, client] = requests.map(({ method, url, headers, body }) => ({
    head: [method, url, headers.authorization, headers["content-type"]],
    body: JSON.parse(body, (key, value) => (key === "$schema" ? undefined : value)),
  }));
  expect(ours).toEqual(client);
  expect(judgement).toEqual({
    passed: false,
    reason: theirs.choices[0].message.parsed.reason,
    usage: { model: theirs.model, inputTokens: 300, outputTokens: 20 },
  });

  const compiles = async (request: object) => {
    const file = join(folder(), "request.mts");
    writeFileSync(
      file,
      `import type OpenAI from "${import.meta.dirname}/node_modules/openai/index.mjs";
      export const request: OpenAI.ChatCompletionCreateParamsNonStreaming = ${JSON.stringify(request)};
      export const answer: OpenAI.ChatCompletion = ${JSON.stringify(completion)};`,
    );
    const flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", file];
    return (await execa(`${root}node_modules/.bin/tsc`, flags, { cwd: join(file, ".."), reject: false })).stdout;
  };
  expect(await compiles(sent)).toBe("");
  expect(await compiles({ ...sent, messages: [{ role: "judge", content: "" }] })).toContain("judge");
});
