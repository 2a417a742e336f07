import { serveOtlp } from "../adapters/traces/otlp/server.ts";
import type { SpanSource } from "./watch.ts";

/** Takes the exports of agents or of a collector. A port of 0 is any that is free, and the source's name says which. */
export function listening(http: string, grpc?: string): SpanSource {
  return async (sink) => {
    const server = await serveOtlp(
      {
        take: (batch) => sink.add(batch.spans(() => true)),
        refuse: ({ status }) => sink.lose(status === 413 || status === 415),
      },
      { http, grpc, advice: "Choose another address with --listen or --listen-grpc" },
    );
    const bound = (address: string, port: number | undefined): string => address.replace(/\d+$/, String(port));
    const name = bound(http, server.port) + (grpc === undefined ? "" : ` and ${bound(grpc, server.grpcPort)} (gRPC)`);
    return { name, close: server.close };
  };
}
