import { names } from "../../api/resource/names.ts";
import { Conflict } from "../../controller/platform.ts";
import type { Action } from "../../rollout/actions.ts";
import type { ObservedRoute, ObservedService } from "../../rollout/observed.ts";

type TrafficAction = Extract<Action, { type: "cut-route" | "cut-service" | "set-weight" | "set-service" }>;
type Service = Omit<ObservedService, "endpoints">;

/** The route and the Services of one rollout. */
export class Traffic {
  readonly #rollout: string;
  readonly #services = new Map<string, Service>();
  #route: ObservedRoute = { version: "0", weight: 0, state: "accepted" };
  #writes = 0;
  #owed = 0;

  constructor(rollout: string) {
    this.#rollout = rollout;
  }

  observe(isReady: (revision: string) => boolean): { route: ObservedRoute; services: ObservedService[] } {
    const services = [...this.#services.values()].map((service) => ({
      ...service,
      endpoints: [service.revision].filter(isReady),
    }));
    return { route: this.#route, services };
  }

  /** The revision for the next request. At a weight of 5 the canary gets the first, and then every twentieth. */
  pick(): string | undefined {
    this.#owed += this.#route.weight ?? 0;
    const toCanary = this.#owed >= 100;
    this.#owed %= 100;
    return this.#services.get((toCanary ? names.canaryService : names.stableService)(this.#rollout))?.revision;
  }

  apply(action: TrafficAction): void {
    const version = String(++this.#writes);
    if (action.type === "cut-route") {
      this.#route = { ...this.#route, version, weight: 0, mark: action.mark };
    } else if (action.type === "set-weight") {
      if (action.version && action.version !== this.#route.version) throw new Conflict("the route has changed");
      this.#route = { ...this.#route, version, weight: action.weight };
      this.#owed = 99;
    } else {
      const { type, ...fields } = action;
      const old = this.#services.get(action.name);
      if (type === "set-service" && action.version !== old?.version) throw new Conflict(`${action.name} has changed`);
      this.#services.set(action.name, { port: 80, ...old, ...fields, version });
    }
  }
}
