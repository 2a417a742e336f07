import host
from agent_framework import Agent, Message, tool
from agent_framework.observability import enable_instrumentation
from agent_framework.openai import OpenAIChatCompletionClient

enable_instrumentation(enable_sensitive_data=True)
client = OpenAIChatCompletionClient(model="scripted", **host.OPENAI)


async def converse(order):
    refund = tool(host.issue_refund, approval_mode="always_require" if host.asks_first(order) else "never_require")
    agent = Agent(client=client, name="refunds", tools=[tool(host.get_order), refund])
    session = agent.create_session()
    result = await agent.run(order, session=session)
    for request in result.user_input_requests:
        answer = request.to_function_approval_response((yield "Approve?"))
        result = await agent.run(Message("user", [answer]), session=session)
    yield result.text


host.serve(converse)
