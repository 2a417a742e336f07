import host
from strands import Agent, tool
from strands.hooks import BeforeToolCallEvent
from strands.models.openai import OpenAIModel


def ask(event):
    if event.tool_use["name"] == "issue_refund" and not event.interrupt("approval")["approved"]:
        event.cancel_tool = True


async def converse(order):
    model = OpenAIModel(client_args=host.OPENAI, model_id="scripted")
    agent = Agent(model=model, tools=[tool(host.get_order), tool(host.issue_refund)], callback_handler=None)
    if host.asks_first(order):
        agent.hooks.add_callback(BeforeToolCallEvent, ask)
    result = await agent.invoke_async(order)
    if result.interrupts:
        answer = {"interruptId": result.interrupts[0].id, "response": {"approved": (yield "Approve?")}}
        result = await agent.invoke_async([{"interruptResponse": answer}])
    yield result


host.serve(converse)
