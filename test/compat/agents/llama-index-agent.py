import asyncio

import host
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.workflow import Context, HumanResponseEvent, InputRequiredEvent
from llama_index.llms.openai_like import OpenAILike
from openinference.instrumentation.llama_index import LlamaIndexInstrumentor

LlamaIndexInstrumentor().instrument(tracer_provider=host.provider)
llm = OpenAILike(
    model="scripted", api_base=host.OPENAI["base_url"], api_key="none", is_chat_model=True, is_function_calling_model=True
)


async def issue_refund(context: Context, order_id: str, amount: int) -> dict:
    if host.asks_first(order_id):
        answer = await context.wait_for_event(HumanResponseEvent, waiter_event=InputRequiredEvent(), waiter_id="approval")
        if not answer.approved:
            return {"status": "declined"}
    return await asyncio.to_thread(host.issue_refund, order_id, amount)


async def converse(order):
    agent = FunctionAgent(llm=llm, tools=[host.get_order, issue_refund])
    run = agent.run(order)
    async for event in run.stream_events():
        if isinstance(event, InputRequiredEvent):
            approved = yield "Approve?"
            run.ctx.send_event(HumanResponseEvent(approved=approved))
    yield await run


host.serve(converse)
