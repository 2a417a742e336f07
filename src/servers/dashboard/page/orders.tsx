import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { OrderAnswer, OrderView, RolloutView } from "../views.ts";
import { pathOf } from "./parts.tsx";

const titleOf = ({ order }: OrderView): string => order.charAt(0).toUpperCase() + order.slice(1);

async function send(rollout: RolloutView, { order, moment }: OrderView): Promise<OrderAnswer> {
  try {
    const request = { method: "POST", headers: { "content-type": "application/json" } };
    const response = await fetch(`/api${pathOf(rollout)}/orders`, {
      ...request,
      body: JSON.stringify({ order, moment }),
    });
    return (await response.json()) as OrderAnswer;
  } catch {
    return { done: false, message: "The dashboard did not answer, so the order may or may not have been given." };
  }
}

function stillTrue(said: OrderAnswer | { refused: OrderView }, rollout: RolloutView): OrderAnswer | undefined {
  if (!("refused" in said)) return said.state === rollout.state ? said : undefined;
  const { order, refusal: message } = said.refused;
  const stands = rollout.orders.some((one) => one.order === order && one.refusal === message);
  return message && stands ? { done: false, message } : undefined;
}

export function Orders({ rollout }: { rollout: RolloutView }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [asked, setAsked] = useState<OrderView>();
  const [latest, setLatest] = useState<OrderAnswer | { refused: OrderView } | "waiting">();
  const state = useRef(rollout.state);
  state.current = rollout.state;
  const answer = typeof latest === "object" ? stillTrue(latest, rollout) : latest;

  function ask(order: OrderView): void {
    if (order.refusal) setLatest({ refused: order });
    else {
      setAsked(order);
      dialog.current?.showModal();
    }
  }

  async function confirm(): Promise<void> {
    if (!asked) return;
    setLatest("waiting");
    const given = await send(rollout, asked);
    setLatest({ state: state.current, ...given });
  }

  return (
    <>
      <div class="orders">
        {rollout.orders.length === 0 && <span class="quiet">Read-only</span>}
        {rollout.orders.map((one) => (
          <button
            type="button"
            key={one.order}
            class={one.order}
            title={one.refusal ?? one.consequence}
            aria-disabled={one.refusal !== undefined}
            onClick={(): void => ask(one)}
          >
            {titleOf(one)}
          </button>
        ))}
      </div>
      <p role="status" class={`answer ${answer === "waiting" ? "running" : answer?.done ? "passed" : "failed"}`}>
        {answer === "waiting" ? "Waiting for the controller…" : answer?.message}
      </p>
      <dialog ref={dialog} aria-labelledby="question">
        <form method="dialog">
          <h3 id="question">
            {asked && titleOf(asked)} {rollout.name}?
          </h3>
          <p class="consequence">{asked?.consequence}</p>
          <div class="orders">
            <button type="submit">Cancel</button>
            <button type="submit" class={`primary ${asked?.order}`} onClick={confirm}>
              {asked && titleOf(asked)}
            </button>
          </div>
        </form>
      </dialog>
    </>
  );
}
