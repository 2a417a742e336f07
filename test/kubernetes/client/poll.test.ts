import { expect, it } from "vitest";
import { UsageError } from "../../../src/base/errors.ts";
import { ApiError } from "../../../src/kubernetes/api.ts";
import { poll } from "../../../src/kubernetes/client/poll.ts";

it.concurrent("rides out an outage, and the refusals of a server that is starting", async () => {
  const answers = [undefined, new Error("connection refused"), new ApiError(403, "forbidden"), "done"];
  const troubles = [];
  const look = async () => {
    const answer = answers.shift();
    if (answer instanceof Error) throw answer;
    return answer;
  };
  expect(await poll(look, { trouble: ({ message }) => troubles.push(message) })).toBe("done");
  expect(troubles).toEqual(["connection refused", "forbidden"]);
});

it.concurrent("gives up on a server that never lets it in", async () => {
  await expect(poll(() => Promise.reject(new ApiError(401, "Unauthorized")))).rejects.toThrow(UsageError);
});

it.concurrent("ends with nothing at the deadline", async () => {
  expect(await poll(() => Promise.reject(new Error("down")), { deadline: performance.now() + 50 })).toBeUndefined();
});
