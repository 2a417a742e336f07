import {
  type Context,
  defaultTextMapGetter,
  defaultTextMapSetter,
  ROOT_CONTEXT,
  type Span,
  type SpanOptions,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import { core } from "@opentelemetry/sdk-node";
import { messageOf } from "../../base/errors.ts";

const propagator = new core.W3CTraceContextPropagator();

/** A place in a trace. It is passed by hand, so that several agents can share a process. */
export interface Scope {
  tracer: Tracer;
  context: Context;
}

export function continueTrace(tracer: Tracer, headers: Record<string, string>): Scope {
  return { tracer, context: propagator.extract(ROOT_CONTEXT, headers, defaultTextMapGetter) };
}

export function traceHeaders({ context }: Scope): Record<string, string> {
  const headers = {};
  propagator.inject(context, headers, defaultTextMapSetter);
  return headers;
}

export async function inSpan<Result>(
  { tracer, context }: Scope,
  name: string,
  options: SpanOptions,
  work: (span: Span, scope: Scope) => Promise<Result>,
): Promise<Result> {
  const span = tracer.startSpan(name, options, context);
  try {
    return await work(span, { tracer, context: trace.setSpan(context, span) });
  } catch (error) {
    span.setAttribute("error.type", error instanceof Error ? error.name : "_OTHER");
    span.setStatus({ code: SpanStatusCode.ERROR, message: messageOf(error) });
    throw error;
  } finally {
    span.end();
  }
}
