import asyncio
import json

import host
from agents import Agent, Model, ModelResponse, Runner, Usage, function_tool, generation_span
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

# This replaces the SDK's own exporter, so nothing goes to OpenAI.
OpenAIAgentsInstrumentor().instrument(tracer_provider=host.provider, exclusive_processor=True)


def output_of(call):
    if call is None:
        text = ResponseOutputText(type="output_text", text="Refunded.", annotations=[])
        return ResponseOutputMessage(type="message", id="reply", role="assistant", status="completed", content=[text])
    arguments = json.dumps(call["args"])
    return ResponseFunctionToolCall(type="function_call", call_id=call["id"], name=call["name"], arguments=arguments)


class Scripted(Model):
    def __init__(self, order):
        self.calls = host.script(order)

    async def get_response(self, *_, **__):
        with generation_span(model="scripted", usage={"input_tokens": 100, "output_tokens": 10}):
            return ModelResponse([output_of(next(self.calls, None))], Usage(), None)

    def stream_response(self, *_, **__):
        raise NotImplementedError


async def issue_refund(order_id: str, amount: int):
    try:
        return host.issue_refund(order_id, amount)
    except TimeoutError:
        # It hangs, so that the SDK's own time limit ends it.
        await asyncio.Event().wait()


def converse(order):
    refund = function_tool(issue_refund, needs_approval=host.asks_first(order), timeout=1)
    agent = Agent(name="refunds", model=Scripted(order), tools=[function_tool(host.get_order), refund])
    result = None

    def turn(approved):
        nonlocal result
        state = result and result.to_state()
        for request in result.interruptions if result else []:
            (state.approve if approved else state.reject)(request)
        result = asyncio.run(Runner.run(agent, state or order))
        return result.final_output

    return turn


host.serve(converse)
