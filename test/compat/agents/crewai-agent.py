import asyncio

import host
from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool
from openinference.instrumentation.crewai import CrewAIInstrumentor

CrewAIInstrumentor().instrument(tracer_provider=host.provider)


async def converse(order):
    tools = [tool(host.get_order), tool(host.issue_refund)]
    llm = LLM(model="openai/gpt-4o", **host.OPENAI)
    agent = Agent(role="Support", goal="Refund orders", backstory="A shop's clerk", llm=llm, tools=tools)
    task = Task(description=order, expected_output="A sentence", agent=agent)
    yield await asyncio.to_thread(Crew(agents=[agent], tasks=[task], tracing=False).kickoff)


host.serve(converse)
