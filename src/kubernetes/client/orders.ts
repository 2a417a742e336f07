import { randomUUID } from "node:crypto";
import { isOrdered } from "../../api/resource/orders.ts";
import { canonicalJson } from "../../api/resource/revision.ts";
import type { RolloutReading, SmokeRollout } from "../../api/resource/rollout.ts";
import { activeAttempt } from "../../api/resource/status.ts";
import { exitCodes } from "../../api/verdict.ts";
import { parseDuration } from "../../base/duration.ts";
import { UsageError } from "../../base/errors.ts";
import {
  annotationsFor,
  answerTo,
  commandHint,
  isIntervention,
  type Order,
  objectionTo,
} from "../../rollout/status/orders.ts";
import { restartText } from "../../rollout/summary.ts";
import { controllerAbsence } from "../heartbeat.ts";
import { poll, StopPolling, stillThere } from "./poll.ts";
import type { Rollouts } from "./rollouts.ts";

export interface OrderOptions {
  /** For an order that has to wait for pods. By default a little over the rollout's progress deadline. */
  timeoutMs?: number;
  /** Told what such an order is waiting for. */
  note?(message: string): void;
}

export interface OrderResult {
  line: string;
  /** 0 when it is done, 1 when it came too late or did not work, and 3 when it has not been carried out. */
  code: number;
  /** As it stood when the order was answered. */
  rollout?: SmokeRollout;
}

/** How long the controller gets to show that it has acted. */
const answerMs = 15_000;
/** A standby takes over within this from a leader that was told to stop. */
const handoverMs = 5000;

/** Gives an order, and says what came of it. One that makes no sense is a `UsageError`, and changes nothing. */
export async function giveOrder(
  rollouts: Rollouts,
  name: string,
  order: Order,
  options: OrderOptions = {},
): Promise<OrderResult> {
  const verb = order.order === "promote-full" ? "promote" : order.order;
  const reading = await readFor(order, rollouts, name);
  const objection = objectionTo(order, reading, Date.now());
  if (objection)
    throw new UsageError(`cannot ${verb} ${name}: ${objection}${commandHint(order, reading.rollout, Date.now())}`);
  const { rollout } = reading;
  const [latest] = rollout.status.history;
  const isRepeated = order.order === "pause" && latest !== undefined && isOrdered(rollout, "pause", latest);
  const id = randomUUID();
  await rollouts.annotate(rollout, annotationsFor(order, rollout.status, id));

  const givenAt = performance.now();
  const unfinished = (why: string): OrderResult => ({
    line: `The order to ${verb} is recorded, but has not been carried out yet. ${why}`,
    code: exitCodes.inconclusive,
  });
  let [aliveAt, heardAt] = [givenAt, givenAt];
  let waitingFor = "The controller has not answered.";

  async function look(): Promise<OrderResult | undefined> {
    const now = stillThere(rollout, await rollouts.read(name));
    const absence = await controllerAbsence(rollouts.api, now);
    // The status may already have looked as the order would leave it, so only a change shows that it was heard.
    const isCurrent = canonicalJson(now.status) !== canonicalJson(rollout.status) || (isRepeated && !absence);
    const answer = isCurrent ? answerTo(order, id, rollout.status, now.status) : undefined;
    if (answer?.refused) throw new StopPolling(new UsageError(`cannot ${verb} ${name}: ${answer.line}`));
    if (answer) return { line: answer.line, code: answer.failed ? exitCodes.failed : exitCodes.passed, rollout: now };
    if (!absence) aliveAt = performance.now();
    else if (performance.now() - aliveAt > handoverMs) return unfinished(absence);
    const isQueued = order.order === "retry" && now.status.phase === "RollingBack";
    if (isQueued) heardAt = performance.now();
    else if (now.status.order?.id !== id)
      return performance.now() - heardAt > answerMs ? unfinished(waitingFor) : undefined;
    // During a restart the status may still tell of the last rollback.
    waitingFor = (order.order === "restart" ? restartText(now.status) : now.status.message) || "Waiting for the pods";
    options.note?.(waitingFor);
    return undefined;
  }

  rollouts.deadline = givenAt + (options.timeoutMs ?? patienceFor(order, rollout));
  return (await poll(look, { deadline: rollouts.deadline })) ?? unfinished(waitingFor);
}

function patienceFor(order: Order, { spec }: SmokeRollout): number {
  const waits = isIntervention(order) || order.order === "retry" ? [spec.progressDeadline] : [];
  if (order.order === "restart") waits.push(spec.smoke.deadline);
  return waits.reduce((sum, wait) => sum + (parseDuration(wait) ?? 0), answerMs);
}

/** Only some orders need the live revision, and with it the right to read ConfigMaps. */
async function readFor({ order }: Order, rollouts: Rollouts, name: string): Promise<RolloutReading> {
  if (order === "promote-full") return rollouts.requireLive(name);
  const rollout = await rollouts.require(name);
  const needsAttempt = (order === "abort" || order === "pause") && !activeAttempt(rollout.status);
  return needsAttempt ? onceBegun(rollouts, rollout) : { rollout, revision: undefined };
}

/** An order names its attempt, so one that closely follows an apply waits for that attempt to begin. */
async function onceBegun(rollouts: Rollouts, rollout: SmokeRollout): Promise<RolloutReading> {
  const look = async (): Promise<RolloutReading | undefined> => {
    const reading = await rollouts.requireLive(rollout.metadata.name);
    const { status } = reading.rollout;
    const isAtRest = [undefined, status.stableRevision, status.failedRevision].includes(reading.revision);
    return isAtRest || activeAttempt(status) ? reading : undefined;
  };
  const deadline = performance.now() + (parseDuration(rollout.spec.debounce) ?? 0) + answerMs;
  const begun = await poll(look, { deadline });
  if (begun) return begun;
  const why = (await controllerAbsence(rollouts.api, rollout)) ?? "The controller has not begun it.";
  throw new Error(`no order was given: a new revision is waiting. ${why}`);
}
