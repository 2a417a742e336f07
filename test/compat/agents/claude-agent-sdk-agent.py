import asyncio
import json

import host
from claude_agent_sdk import (
    ClaudeAgentOptions,
    ClaudeSDKClient,
    HookMatcher,
    create_sdk_mcp_server,
    tool,
)


def as_tool(function, schema):
    async def run(arguments):
        return {"content": [{"type": "text", "text": json.dumps(await asyncio.to_thread(function, **arguments))}]}

    return tool(function.__name__, function.__doc__, schema)(run)


tools = [as_tool(host.get_order, {"order_id": str}), as_tool(host.issue_refund, {"order_id": str, "amount": int})]


async def run(message, decision, resume=None):
    async def decide(*_):
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": decision}}

    options = ClaudeAgentOptions(
        tools=[],
        mcp_servers={"shop": create_sdk_mcp_server("shop", tools=tools)},
        allowed_tools=["mcp__shop"],
        hooks={"PreToolUse": [HookMatcher("mcp__shop__issue_refund", [decide])]},
        resume=resume,
    )
    async with ClaudeSDKClient(options) as client:
        if message:
            await client.query(message)
        return [reply async for reply in client.receive_response()][-1]


async def converse(order):
    reply = await run(order, "defer" if host.asks_first(order) else "allow")
    if reply.deferred_tool_use:
        reply = await run(None, "allow" if (yield "Approve?") else "deny", reply.session_id)
    yield reply.result


host.serve(converse)
