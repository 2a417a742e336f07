import { eventually, gateway } from "./cluster.ts";
import { throughGateway } from "./customers.ts";
import type { Site } from "./site.ts";

export const paymentsHeaders = { authorization: "Bearer sample-payments-key" };

/** Routes the site's payments service through the gateway, and gives a function that calls it. */
export async function reachPayments(site: Site) {
  const host = `payments.${site.namespace}.test`;
  await site.apply({
    apiVersion: "gateway.networking.k8s.io/v1",
    kind: "HTTPRoute",
    metadata: { name: "payments" },
    spec: { parentRefs: [gateway], hostnames: [host], rules: [{ backendRefs: [{ name: "payments", port: 80 }] }] },
  });
  const call = async (path: string, body?: object, method?: string) => {
    const answer = await throughGateway({ host, path, method, headers: paymentsHeaders, body: body && (() => body) });
    if (answer.status < 200 || answer.status > 299)
      throw new Error(`${path} answered ${answer.status}: ${answer.body}`);
    return JSON.parse(answer.body);
  };
  await eventually("the payments service", () => call("/account"));
  return call;
}
