import asyncio

import host
from openinference.instrumentation.smolagents import SmolagentsInstrumentor
from smolagents import OpenAIModel, ToolCallingAgent, tool

SmolagentsInstrumentor().instrument(tracer_provider=host.provider)
tools = [tool(host.get_order), tool(host.issue_refund)]


async def converse(order):
    model = OpenAIModel("scripted", api_base=host.OPENAI["base_url"], api_key="none")
    yield await asyncio.to_thread(ToolCallingAgent(tools, model, verbosity_level=-1).run, order)


host.serve(converse)
