import host
import httpx2
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, ModelRetry, Tool
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

Agent.instrument_all()
model = OpenAIChatModel("scripted", provider=OpenAIProvider(**host.OPENAI))


def issue_refund(order_id: str, amount: int) -> dict:
    try:
        return host.issue_refund(order_id, amount)
    except httpx2.HTTPError as error:
        # Any other exception ends the run.
        raise ModelRetry(str(error)) from error


async def converse(order):
    tools = [host.get_order, Tool(issue_refund, requires_approval=host.asks_first(order))]
    agent = Agent(model, tools=tools, output_type=[str, DeferredToolRequests])
    result = await agent.run(order)
    if isinstance(result.output, DeferredToolRequests):
        approved = yield "Approve?"
        answers = DeferredToolResults(approvals={call.tool_call_id: approved for call in result.output.approvals})
        result = await agent.run(message_history=result.all_messages(), deferred_tool_results=answers)
    yield result.output


host.serve(converse)
