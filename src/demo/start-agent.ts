import { readFile } from "node:fs/promises";
import type { Tracer } from "@opentelemetry/api";
import type * as z from "zod";
import { messageOf, UsageError } from "../base/errors.ts";
import { backend } from "./agent/backend.ts";
import type { Agent } from "./agent/loop.ts";
import { localMemory, sharedMemory } from "./agent/memory.ts";
import type { Model } from "./agent/model.ts";
import { openAiModel } from "./agent/openai.ts";
import { goodPrompt } from "./agent/prompt.ts";
import { scriptedModel } from "./agent/scripted/model.ts";
import { playbook } from "./agent/scripted/playbook.ts";
import { variedModel } from "./agent/scripted/varied.ts";
import { agentApp } from "./agent/server.ts";
import { agentVariables, type Environment, readVariables } from "./environment.ts";
import { type Listening, serveApp } from "./listen.ts";
import { obeying } from "./releases/prompt-lines.ts";
import { asRelease } from "./releases/releases.ts";

export async function startAgent(env: Environment, tracer: Tracer): Promise<Listening> {
  const set = readVariables(agentVariables, env);
  const good: Agent = {
    prompt: await readPrompt(set.PROMPT_FILE),
    model: chooseModel(set),
    memory: set.CONVERSATIONS_URL ? sharedMemory(backend(set.CONVERSATIONS_URL, set.PAYMENTS_KEY)) : localMemory(),
    payments: backend(set.PAYMENTS_URL, set.PAYMENTS_KEY),
    timeoutMs: (tool) => (tool === "issue_refund" ? set.REFUND_TIMEOUT : undefined) ?? set.TOOL_TIMEOUT,
    present: (text) => ({ text }),
  };
  const app = agentApp(asRelease(good, set.AGENT_RELEASE), tracer, set.AGENT_TOKEN, set.SMOKE_REVISION);
  return serveApp(app, { host: set.HOST, port: set.PORT });
}

async function readPrompt(file: string | undefined): Promise<string> {
  try {
    return file === undefined ? goodPrompt : await readFile(file, "utf8");
  } catch (error) {
    throw new UsageError(`PROMPT_FILE: ${messageOf(error)}`);
  }
}

function chooseModel(set: z.output<typeof agentVariables>): Model {
  const { MODEL_URL: url, MODEL_NAME: name, MODEL_KEY: key, MODEL_SEED: seed } = set;
  const scripted = scriptedModel(obeying(playbook));
  if (url === undefined) return seed === undefined ? scripted : variedModel(scripted, seed);
  if (name === undefined) throw new UsageError("MODEL_NAME: it must be set when MODEL_URL is");
  return openAiModel(url, name, key);
}
