import os

# LangSmith only makes spans here. Its own endpoint is pointed at the test's receiver too, so nothing leaves the machine.
os.environ.update(
    LANGSMITH_TRACING="true",
    LANGSMITH_OTEL_ENABLED="true",
    LANGSMITH_OTEL_ONLY="true",
    LANGSMITH_ENDPOINT=os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"],
    LANGSMITH_API_KEY="unused",
)

import host
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.prebuilt import ToolNode, create_react_agent
from langgraph.types import Command, interrupt


class Scripted(GenericFakeChatModel):
    def bind_tools(self, *_, **__):
        return self


@tool
def get_order(order_id: str):
    """Looks an order up."""
    return host.get_order(order_id)


@tool
def issue_refund(order_id: str, amount: int):
    """Refunds an order."""
    if host.asks_first(order_id) and not interrupt("Approve?")["approved"]:
        return {"status": "declined"}
    return host.issue_refund(order_id, amount)


def converse(order):
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    replies = [AIMessage("", tool_calls=[call], usage_metadata=usage) for call in host.script(order)]
    model = Scripted(messages=iter([*replies, AIMessage("Refunded.", usage_metadata=usage)]))
    tools = ToolNode([get_order, issue_refund], handle_tool_errors=True)
    agent = create_react_agent(model, tools, checkpointer=InMemorySaver())

    def turn(approved):
        given = {"messages": [("user", order)]} if approved is None else Command(resume={"approved": approved})
        return agent.invoke(given, {"configurable": {"thread_id": order}})["messages"][-1].content

    return turn


host.serve(converse)
