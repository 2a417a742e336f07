import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer, connect as dial } from "node:net";
import { tmpdir } from "node:os";
import { expect, it, onTestFinished } from "vitest";
import { connect } from "../../src/kubernetes/api.ts";
import { Informer } from "../../src/kubernetes/informer.ts";
import { kinds } from "../../src/kubernetes/kinds.ts";
import { api, eventually, kubectl } from "./support/cluster.ts";
import { openSite } from "./support/site.ts";

/** The real API server, behind a relay whose open connections can be made to go silent without closing. */
async function throughRelay() {
  const config = JSON.parse(await kubectl(["config", "view", "--minify", "--flatten", "-o", "json"]));
  const { cluster } = config.clusters[0];
  const { hostname, port } = new URL(cluster.server);
  const pairs = [];
  const relay = createServer((client) => {
    const server = dial(Number(port || 443), hostname);
    for (const socket of [client, server]) socket.on("error", () => {});
    client.pipe(server).pipe(client);
    pairs.push([client, server]);
  }).listen(0, "127.0.0.1");
  await once(relay, "listening");
  const folder = await mkdtemp(`${tmpdir()}/smokegate-`);
  onTestFinished(async () => {
    relay.close();
    for (const socket of pairs.flat()) socket.destroy();
    await rm(folder, { recursive: true });
  });
  cluster["tls-server-name"] ??= "kubernetes";
  cluster.server = `https://127.0.0.1:${relay.address().port}`;
  await writeFile(`${folder}/config`, JSON.stringify(config), { mode: 0o600 });
  return {
    api: connect({ kubeconfig: `${folder}/config` }),
    silence: () => {
      for (const [client, server] of pairs) server.unpipe(client);
    },
  };
}

it("replaces a watch that has gone silent, and learns what it missed", async () => {
  const { namespace, close } = await openSite("watch", { chart: false });
  const stop = new AbortController();
  onTestFinished(async () => {
    stop.abort();
    await close();
  });
  const relay = await throughRelay();
  const failures = [];
  const options = { kind: kinds.configMap, namespace, metadataOnly: true, watchSeconds: 2 };
  const informer = new Informer(relay.api, { ...options, changed: () => {}, failed: (error) => failures.push(error) });
  void informer.run(stop.signal);
  await eventually("the first list", () => informer.synced);
  await api.create(kinds.configMap, namespace, { metadata: { name: "old" } });
  await eventually("the watch to deliver", () => informer.get(namespace, "old"));

  relay.silence();
  await api.delete(kinds.configMap, namespace, "old");
  await api.create(kinds.configMap, namespace, { metadata: { name: "new" } });

  await eventually("the informer to catch up", () => informer.get(namespace, "new"));
  expect(informer.get(namespace, "old")).toBeUndefined();
  expect(failures).not.toEqual([]);
});
