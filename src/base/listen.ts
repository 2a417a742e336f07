import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo, Server as NetServer } from "node:net";

export interface Address {
  /** Empty for `:8080`, which `listen` takes for every interface. */
  host: string;
  port: number;
}

/** `HOST:PORT`, `[IPV6]:PORT` or `:PORT`. */
export function parseAddress(text: string): Address | undefined {
  const [, host, port] = /^\[?(.*?)\]?:(\d{1,5})$/.exec(text) ?? [];
  return host === undefined || Number(port) > 65_535 ? undefined : { host, port: Number(port) };
}

/** Gives the port, which the system chooses when 0 was asked for. */
export async function listen(server: NetServer, { host, port }: Address): Promise<number> {
  await once(server.listen(port, host || undefined), "listening");
  return (server.address() as AddressInfo).port;
}

/** Stops listening, and drops the connections that are open. */
export async function shut(server: Server): Promise<void> {
  const closed = new Promise((resolve) => server.close(resolve));
  server.closeAllConnections();
  await closed;
}
