import { eventually } from "./cluster.ts";
import { throughGateway } from "./customers.ts";
import { servedLight } from "./light.ts";
import type { Site } from "./site.ts";

/** For a site whose controller sends its default notifications to `chatIn`. */
export const withChat = {
  objects: [
    {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: "chat" },
      stringData: { url: "http://chat-stable/hook?answer" },
    },
  ],
  values: {
    "notifications[0].name": "chat",
    "notifications[0].urlSecret.name": "chat",
    "notifications[0].urlSecret.key": "url",
  },
};

/** A light agent stands in for a chat tool. Each notification has the time at which it came, as `at`. */
export async function chatIn(site: Site) {
  const { host } = await servedLight(site, "chat");
  async function about(name: string) {
    const { hooks } = JSON.parse((await throughGateway({ host, path: "/control" })).body);
    return hooks.filter(({ rollout }) => rollout === name);
  }
  return {
    events: async (name: string) => (await about(name)).map(({ event }) => event),
    told: (name: string, event: string) =>
      eventually(`${event} for ${name}`, async () => (await about(name)).find((hook) => hook.event === event), 240_000),
  };
}
