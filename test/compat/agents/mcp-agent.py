"""A loop with no framework. It connects to mcp-server.py in each turn, so its traces hold the handshake too."""

import json
import os

import host
from mcp import Client
from openai import AsyncOpenAI

model = AsyncOpenAI(**host.OPENAI)


async def respond(order):
    async with Client(os.environ["MCP_URL"]) as shop:
        tools = [
            {"type": "function", "function": {"name": tool.name, "parameters": tool.input_schema}}
            for tool in (await shop.list_tools()).tools
        ]
        messages = [{"role": "user", "content": order}]
        while True:
            reply = (await model.chat.completions.create(model="scripted", messages=messages, tools=tools)).choices[0]
            messages.append(reply.message)
            if not reply.message.tool_calls:
                return reply.message.content
            for call in reply.message.tool_calls:
                result = await shop.call_tool(call.function.name, json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result.content[0].text})


async def converse(order):
    yield await respond(order)


host.serve(converse)
