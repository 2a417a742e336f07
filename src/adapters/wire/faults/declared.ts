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

interface Aim {
  config: FaultConfig;
  armed?: { route: string; fault: Fault };
  problem?: string;
  seen: number;
  fired: boolean;
}

/** One case's `faults`, each waiting for its nth request. */
export class DeclaredFaults {
  readonly #aims: Aim[];

  constructor(configs: readonly FaultConfig[]) {
    this.#aims = configs.map((config) => ({ config, seen: 0, fired: false }));
  }

  /** Called before each turn, because a fault may use what an earlier turn captured. */
  arm(variables: Variables): void {
    for (const aim of this.#aims) {
      try {
        aim.armed = { route: variables.text(aim.config.match), fault: faultOf(aim.config, variables) };
      } catch (error) {
        aim.problem = (error as Error).message;
      }
    }
  }

  pick(request: Incoming): Fault | undefined {
    const fitting = this.#aims.filter(
      ({ config, armed }) => armed && config.dependency === request.dependency && fitsRoute(armed.route, request),
    );
    for (const aim of fitting) aim.seen += 1;
    const due = fitting.find(({ seen, config }) => seen === config.nth);
    if (due) due.fired = true;
    return due?.armed?.fault;
  }

  /** Says of each fault that never fired why it did not. */
  unfired(): string[] {
    return this.#aims
      .filter(({ fired }) => !fired)
      .map(({ config: { dependency, match, nth }, armed, problem, seen }) => {
        const start = `the fault on request ${nth} of ${match} to ${dependency} never fired`;
        if (!armed && problem) return `${start}: ${problem}`;
        if (seen >= nth) return `${start}: another fault took that request`;
        return `${start}: the proxy saw ${plural(seen, "such request")} with this case's traceparent`;
      });
  }
}
