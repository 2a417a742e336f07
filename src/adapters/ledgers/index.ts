import type { LedgerConfig } from "../../api/suite/ledger.ts";
import type { Suite } from "../../api/suite/suite.ts";
import type { Http } from "../http/port.ts";
import { commandLedger } from "./command.ts";
import { httpLedger } from "./http.ts";
import type { Ledger, Ledgers } from "./port.ts";
import { Databases, postgresLedger } from "./postgres.ts";
import { rateLimiter } from "./rate-limit.ts";
import { stripeLedger } from "./stripe.ts";

/** Twenty cases ask for about 60 readings a second. */
const defaultRate = 100;
/** A sandbox allows 25 a second, which the agent and the fixtures need a share of. */
const defaultStripeRate = 15;
/** Each reading starts a process. */
const defaultCommandRate = 20;

/** Only a live ledger, which is meant to read production, may have a live key. */
export function openLedgers(configs: Suite["ledgers"], http: Http, { isLive = false } = {}): Ledgers {
  const databases = new Databases();
  // Stripe limits an account, so all of its ledgers share the lowest limit that any of them sets.
  const stripeRates = Object.values(configs).flatMap(({ type, rateLimit }) => (type === "stripe" && rateLimit) || []);
  const stripeLimiter = rateLimiter(stripeRates.length > 0 ? Math.min(...stripeRates) : defaultStripeRate);

  function open(config: LedgerConfig): Ledger {
    switch (config.type) {
      case "http":
        return httpLedger(config, http, rateLimiter(config.rateLimit ?? defaultRate));
      case "postgres":
        return postgresLedger(config, databases, rateLimiter(config.rateLimit ?? defaultRate));
      case "command":
        return commandLedger(config, rateLimiter(config.rateLimit ?? defaultCommandRate));
      case "stripe":
        return stripeLedger(config, http, stripeLimiter, isLive);
    }
  }

  return {
    byName: new Map(Object.entries(configs).map(([name, config]) => [name, open(config)])),
    execute: async (url, statement, signal) => (await databases.at(url)).execute(statement, signal),
    close: () => databases.close(),
  };
}
