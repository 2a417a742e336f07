/** Calls a hook of a Canary as Flagger does: one POST of this payload, and any status above 202 is a failure. */
export async function callHook(url: string, metadata: unknown, more = {}) {
  const payload = {
    name: "support-agent",
    namespace: "agents",
    phase: "Progressing",
    checksum: "5d9c7f6b84",
    metadata,
    ...more,
  };
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(payload) });
  return { status: response.status, body: JSON.parse(await response.text()) };
}
