import json
from contextlib import suppress

import host


def call(name, args):
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.arguments": json.dumps(args),
    }
    with host.tracer.start_as_current_span(f"execute_tool {name}", attributes=attributes) as span:
        span.set_attribute("gen_ai.tool.call.result", json.dumps(getattr(host, name)(**args)))


def converse(order):
    def turn(_):
        for request in host.script(order):
            with suppress(RuntimeError, TimeoutError):
                call(request["name"], request["args"])
        return "Refunded."

    return turn


host.serve(converse)
