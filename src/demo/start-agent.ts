import { readFile } from "node:fs/promises";
import type { Tracer } from "@opentelemetry/api";
import { messageOf, UsageError } from "../base/errors.ts";
import { backend } from "./agent/backend.ts";
import type { Agent } from "./agent/loop.ts";
import { localMemory, sharedMemory } from "./agent/memory.ts";
import type { Model } from "./agent/model.ts";
import { openAiModel } from "./agent/openai.ts";
import { goodPrompt } from "./agent/prompt.ts";
import { scriptedModel } from "./agent/scripted/model.ts";
import { playbook } from "./agent/scripted/playbook.ts";
import { agentApp } from "./agent/server.ts";
import { agentVariables, type Environment, readVariables } from "./environment.ts";
import { type Listening, serveApp } from "./listen.ts";
import { obeying } from "./releases/prompt-lines.ts";
import { asRelease } from "./releases/releases.ts";

export async function startAgent(env: Environment, tracer: Tracer): Promise<Listening> {
  const set = readVariables(agentVariables, env);
  const good: Agent = {
    prompt: await readPrompt(set.PROMPT_FILE),
    model: chooseModel(set.MODEL_URL, set.MODEL_NAME, set.MODEL_KEY),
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

function chooseModel(url: string | undefined, name: string | undefined, key: string | undefined): Model {
  if (url === undefined) return scriptedModel(obeying(playbook));
  if (name === undefined) throw new UsageError("MODEL_NAME: it must be set when MODEL_URL is");
  return openAiModel(url, name, key);
}
