import type { Variables } from "../../../api/suite/variables.ts";
import type { FaultConfig } from "../../../api/suite/wire.ts";
import { plural } from "../../../base/text.ts";
import type { Incoming } from "../message.ts";
import { fitsRoute } from "../route.ts";
import { delayReply } from "./delay-reply.ts";
import { dropReply } from "./drop-reply.ts";
import { duplicate } from "./duplicate.ts";
import type { Fault } from "./fault.ts";
import { replace } from "./replace.ts";
import { status } from "./status.ts";
import { truncate } from "./truncate.ts";

function faultOf(config: FaultConfig, variables: Variables): Fault {
  if (config.delayReply !== undefined) return delayReply(config.delayReply);
  if (config.status !== undefined) return status(config.status);
  if (config.truncate !== undefined) return truncate(config.truncate);
  if (config.dropReply) return dropReply();
  return config.duplicate ? duplicate() : replace(variables.value(config.replace));
}

interface PendingFault {
  config: FaultConfig;
  armed?: { route: string; fault: Fault };
  problem?: string;
  seen: number;
  fired: boolean;
}

/** One case's `faults`, each waiting for its nth request. */
export class DeclaredFaults {
  readonly #pending: PendingFault[];

  constructor(configs: readonly FaultConfig[]) {
    this.#pending = configs.map((config) => ({ config, seen: 0, fired: false }));
  }

  /** Called before each turn, because a fault may use what an earlier turn captured. */
  arm(variables: Variables): void {
    for (const pending of this.#pending) {
      try {
        pending.armed = { route: variables.text(pending.config.match), fault: faultOf(pending.config, variables) };
      } catch (error) {
        pending.problem = (error as Error).message;
      }
    }
  }

  pick(request: Incoming): Fault | undefined {
    const fitting = this.#pending.filter(
      ({ config, armed }) => armed && config.dependency === request.dependency && fitsRoute(armed.route, request),
    );
    for (const pending of fitting) pending.seen += 1;
    const due = fitting.find(({ seen, config }) => seen === config.nth);
    if (due) due.fired = true;
    return due?.armed?.fault;
  }

  /** Says of each fault that never fired why it did not. */
  unfired(): string[] {
    return this.#pending
      .filter(({ fired }) => !fired)
      .map(({ config: { dependency, match, nth }, armed, problem, seen }) => {
        const start = `the fault on request ${nth} of ${match} to ${dependency} never fired`;
        if (!armed && problem) return `${start}: ${problem}`;
        if (seen >= nth) return `${start}: another fault took that request`;
        return `${start}: the proxy saw ${plural(seen, "such request")} with this case's traceparent`;
      });
  }
}
