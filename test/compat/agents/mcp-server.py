import os

import host
import uvicorn
from mcp.server.mcpserver import MCPServer
from opentelemetry.instrumentation.asgi import OpenTelemetryMiddleware

server = MCPServer("shop")
server.add_tool(host.get_order)
server.add_tool(host.issue_refund)
uvicorn.run(OpenTelemetryMiddleware(server.streamable_http_app()), port=int(os.environ["PORT"]), log_level="error")
