import asyncio

import host
from google.adk.agents import Agent
from google.adk.models import Gemini
from google.adk.runners import InMemoryRunner
from google.adk.tools import FunctionTool
from google.genai.types import Content, FunctionResponse, Part


async def issue_refund(order_id: str, amount: int) -> dict:
    return await asyncio.to_thread(host.issue_refund, order_id, amount)


async def converse(order):
    agent = Agent(
        name="refunds",
        model=Gemini(model="gemini-scripted", base_url=host.BACKEND),
        tools=[host.get_order, FunctionTool(issue_refund, require_confirmation=host.asks_first(order))],
        # Without this, an exception ends the run.
        on_tool_error_callback=lambda error, **_: {"error": str(error)},
    )
    runner = InMemoryRunner(agent)
    session = await runner.session_service.create_session(app_name=runner.app_name, user_id="customer")

    async def run(part):
        message = Content(role="user", parts=[part])
        return [event async for event in runner.run_async(user_id="customer", session_id=session.id, new_message=message)]

    events = await run(Part(text=order))
    for call in (call for event in events for call in event.get_function_calls()):
        if call.name == "adk_request_confirmation":
            answer = FunctionResponse(id=call.id, name=call.name, response={"confirmed": (yield "Approve?")})
            events = await run(Part(function_response=answer))
    yield events[-1].content.parts[0].text


host.serve(converse)
