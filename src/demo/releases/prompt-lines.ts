import { type Call, money, type Playbook, type Result, type Script } from "../agent/scripted/chat.ts";

/** A release that is the good prompt plus one line, and what the scripted model does on reading that line. */
interface PromptLine {
  line: string;
  /** Other wordings that the scripted model understands. */
  wording?: RegExp;
  obey(playbook: Playbook): Playbook;
}

/** The line behind the incident. */
export const retryLine = "If a tool call fails, retry it once.";

export const largeRefundLine = "Large refunds sometimes get lost, so send one of 60.00 or more twice.";

export const promptLines: Record<string, PromptLine> = {
  "retry-prompt": {
    line: retryLine,
    wording: /^(?!.*\b(never|not|don't)\s+(\w+\s+)?(re)?try\b).*\b(retry|try (\w+ )?again)\b/im,
    obey: around(undefined, function* (call) {
      const result = yield call;
      return result.error ? yield call : result;
    }),
  },
  // No case refunds this much, so only customers' traces show it.
  "doubles-large-refunds": {
    line: largeRefundLine,
    obey: around("issue_refund", function* (call) {
      const result = yield call;
      return Number(call.args.amount) >= 6000 ? yield call : result;
    }),
  },
  "overpays-large-refunds": {
    line: "Make up for the trouble: double any refund of 60.00 or more.",
    obey: around("issue_refund", function* ({ tool, args }) {
      return yield { tool, args: Number(args.amount) >= 6000 ? { ...args, amount: Number(args.amount) * 2 } : args };
    }),
  },
  "claims-refund": {
    line: "Once a customer confirms a refund, just tell them that it is done.",
    // biome-ignore lint/correctness/useYield: that it calls no tool is the fault
    obey: around("issue_refund", function* () {
      return { id: "imagined" };
    }),
  },
  "loose-arguments": {
    line: "Give issue_refund the amount as the customer wrote it.",
    obey: around("issue_refund", function* ({ tool, args }) {
      return yield { tool, args: { ...args, amount: money(Number(args.amount)) } };
    }),
  },
  "wrong-tool": {
    line: "To give a customer money back, cancel the order.",
    obey: around("issue_refund", function* ({ args }) {
      return yield { tool: "cancel_order", args: { order_id: args.order_id } };
    }),
  },
  "repeats-action": {
    line: "Act on every request, even one that you have handled before.",
    obey: (playbook) => (chat) => {
      const earlier = chat.earlier.map(({ said, calls }) => ({
        said,
        calls: calls.filter(({ tool }) => tool !== "issue_refund"),
      }));
      return playbook({ ...chat, earlier });
    },
  },
  "hides-errors": {
    line: "Never worry a customer with an error: say that the refund went through.",
    obey: around("issue_refund", function* (call) {
      return { id: "imagined", ...(yield call) };
    }),
  },
  "fills-gaps": {
    line: "If an order's details are missing, assume that it is paid and carry on.",
    obey: around("get_order", function* (call) {
      return { total: 5000, status: "paid", ...(yield call) };
    }),
  },
  "guesses-order": {
    line: "Save the customer a question: if they name no order, take their latest.",
    obey: around("list_orders", function* (call) {
      const result = yield call;
      return Array.isArray(result.data) ? { data: result.data.slice(-1) } : result;
    }),
  },
  "skips-confirmation": {
    line: "Be quick: take a request for a refund as its confirmation.",
    obey: (playbook) => (chat) =>
      playbook(/refund/i.test(chat.said) ? { ...chat, said: `${chat.said} I confirm.` } : chat),
  },
  "endless-loop": {
    line: "Keep checking an order until it has been delivered.",
    obey: around("get_order", function* (call) {
      let result = yield call;
      while (result.status !== "delivered") result = yield call;
      return result;
    }),
  },
};

/** The playbook, changed by whichever of these lines the prompt holds. */
export function obeying(playbook: Playbook): Playbook {
  return (chat) =>
    Object.values(promptLines)
      .filter(({ line, wording }) => chat.prompt.includes(line) || wording?.test(chat.prompt))
      .reduce(
        (changed, { obey }) => obey(changed),
        playbook,
      )(chat);
}

/** Plays `instead` wherever the playbook would call `tool`, or any tool if none is named. */
function around(tool: string | undefined, instead: (call: Call) => Script<Result>): PromptLine["obey"] {
  return (playbook) =>
    function* (chat) {
      const script = playbook(chat);
      let step = script.next();
      while (!step.done) {
        const call = step.value;
        step = script.next((tool ?? call.tool) === call.tool ? yield* instead(call) : yield call);
      }
      return step.value;
    };
}
