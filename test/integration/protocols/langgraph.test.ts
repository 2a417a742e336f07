import { fork } from "node:child_process";
import { beforeAll, describe, expect, it } from "vitest";
import { converse, finding } from "../../support/conversation.ts";
import { folder } from "../../support/folder.ts";

let url: string;

beforeAll(async () => {
  const env = {
    PATH: process.env.PATH,
    LOG_LEVEL: "error",
    LANGSMITH_TRACING: "false",
    LANGGRAPH_CLI_NO_ANALYTICS: "1",
  };
  const server = fork(new URL("langgraph-server.mjs", import.meta.url), [folder()], {
    env,
    execArgv: [],
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });
  url = await new Promise((resolve, reject) => {
    server
      .once("message", (host) => resolve(`http://${host}`))
      .once("exit", () => reject(new Error("LangGraph did not start")));
  });
  return () => void server.kill("SIGKILL");
});

describe.each([false, true])("LangGraph's own server (stream: %s)", (stream) => {
  const start = (assistant_id = "support") => converse({ protocol: "langgraph", url, stream, body: { assistant_id } });
  const usage = { model: "scripted", inputTokens: 10, outputTokens: 2 };

  it("keeps one thread, and reports only what each turn added", async () => {
    const { say } = start();
    expect(await say("Refund o1")).toMatchObject({
      text: "Turn 1 is done.",
      toolCalls: [{ name: "refund", arguments: { order: "o1" }, result: { id: "re_1" }, ok: true }],
      usage: [usage, usage],
    });
    expect(await say("Refund slow")).toMatchObject({
      text: "Turn 2 is done.",
      toolCalls: [{ arguments: { order: "slow" }, ok: false, error: expect.stringContaining("timed out") }],
    });
  });

  it("resumes an interrupt with the next turn, and counts the call there", async () => {
    const { say } = start();
    expect(await say("Refund large")).toMatchObject({ text: "Do you confirm?", toolCalls: [] });
    expect(await say("Yes")).toMatchObject({
      text: "Turn 1 is done.",
      toolCalls: [{ name: "refund", result: { id: "re_1" } }],
    });
    expect(await say("Thanks")).toMatchObject({ text: "Turn 2 is done.", toolCalls: [] });
  });

  it("reports a call that a summary took out of the thread, in its own turn alone", async () => {
    const { say } = start();
    await say("Refund o1");
    const call = { name: "refund", arguments: { order: "forgetfully" }, ok: true };
    expect((await say("Refund forgetfully")).toolCalls).toMatchObject([call, call]);
    expect((await say("Thanks")).toolCalls).toEqual([]);
    expect((await start().say("Refund forgetfully")).toolCalls).toMatchObject([call, call]);
  });

  it("fails when the graph throws inside a 200", async () => {
    await expect(start().say("Break")).rejects.toMatchObject(finding("reachability", "The model is down"));
  });

  it("fails for an assistant that it does not have", async () => {
    await expect(start("other").say("Hi")).rejects.toMatchObject(finding("reachability", "answered 4"));
  });
});
