"""Traces one refund under TRACEPARENT, half of it in a linked trace. Only the environment chooses the exporter."""

import os

from opentelemetry import context, propagate, trace
from opentelemetry.sdk._configuration import _OTelSDKConfigurator

_OTelSDKConfigurator().configure()
tracer = trace.get_tracer("agent")


def call(tool):
    tracer.start_span(tool, attributes={"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}).end()


with tracer.start_as_current_span("POST /chat", propagate.extract({"traceparent": os.environ["TRACEPARENT"]})) as turn:
    call("get_order")
    with tracer.start_as_current_span("job", context.Context(), links=[trace.Link(turn.get_span_context())]):
        call("issue_refund")
        trace.get_tracer_provider().force_flush()
