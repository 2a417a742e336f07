import { onTestFinished } from "vitest";
import { createHttp } from "../../src/adapters/http/client.ts";
import { openLedgers } from "../../src/adapters/ledgers/index.ts";
import { ledgerSchema } from "../../src/api/suite/ledger.ts";
import { Scope } from "../../src/suite/variables.ts";
import { serve } from "./server.ts";

export const never = new AbortController().signal;

export const captured = (values = {}) => Scope.of({ testAccounts: {}, vars: {} }, { env: {}, vars: {} }).with(values);

/** Opens ledgers as a suite would declare them, until the test ends. */
export function ledgersOf(configs: Record<string, object>) {
  const http = createHttp();
  const parsed = Object.entries(configs).map(([name, config]) => [name, ledgerSchema.parse(config)]);
  const ledgers = openLedgers(Object.fromEntries(parsed), http);
  onTestFinished(async () => {
    await ledgers.close();
    await http.close();
  });
  return ledgers;
}

export function queryOf(config: object, values = {}) {
  const query = ledgersOf({ only: config }).byName.get("only")!.resolve(captured(values));
  return { ...query, ids: async () => (await query.read(never)).map(({ id }) => id) };
}

export async function serveForTest(handler: Parameters<typeof serve>[0]) {
  const server = await serve(handler);
  onTestFinished(server.close);
  return server;
}
