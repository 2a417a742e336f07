import { stringify } from "yaml";
import { UsageError } from "../../src/base/errors.ts";
import { loadSuite } from "../../src/suite/load.ts";
import { folder } from "./folder.ts";

type Files = Record<string, string | Uint8Array>;

export const refundCase = {
  name: "refund",
  fixture: "order",
  say: "Refund ${order}",
  expect: { tools: { refund: 1 }, ledgers: { refunds: 1 } },
};

/** A suite with no error and no warning. */
export const sound = {
  version: 1,
  name: "shop",
  agent: { url: "${target}/chat", body: { customer: "${customer}", message: "${message}" } },
  testAccounts: { customer: "^test_" },
  tools: { refund: { sideEffect: true }, lookup: {} },
  fixtures: {
    order: {
      setup: [{ request: { url: "http://127.0.0.1:1/orders" }, capture: { order: "$.id", customer: "$.customer" } }],
    },
  },
  ledgers: { refunds: { url: "http://127.0.0.1:1/refunds?order=${order}", records: "$.data" } },
  cases: [refundCase],
};

/** Loads a folder of files, or the text of one smoke.yaml. Messages come back without the folder's path. */
export async function loadFiles(files: Files | string, { env = {}, vars = {}, ...options } = {}) {
  const path = folder(typeof files === "string" ? { "smoke.yaml": files } : files);
  const short = (line: string) => line.replaceAll(`${path}/`, "");
  try {
    const { suite, warnings } = await loadSuite(path, { env, vars, target: "http://127.0.0.1:1" }, options);
    return { suite, errors: [], warnings: warnings.map(short) };
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return { suite: undefined, errors: error.message.split("\n").slice(1).map(short), warnings: [] };
  }
}

/** Loads the sound suite with these sections in place of its own. */
export const loadWith = (sections: object, options = {}) => loadFiles(stringify({ ...sound, ...sections }), options);

/** Sections that add a second case, which differs from the first by these keys. */
export const withCase = (keys: object) => ({ cases: [refundCase, { ...refundCase, name: "second", ...keys }] });
