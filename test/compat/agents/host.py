"""What the Python agents share: a tracer that also traces HTTP requests, two tools over payments, and POST /chat."""

import asyncio
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec

import httpx2
from opentelemetry import propagate, trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.instrumentation.httpx import HTTPX2ClientInstrumentor, HTTPXClientInstrumentor
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

BACKEND = os.environ["BACKEND_URL"]
OPENAI = {"base_url": f"{BACKEND}/v1", "api_key": "none"}

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
HTTPX2ClientInstrumentor().instrument()
if find_spec("httpx"):
    HTTPXClientInstrumentor().instrument()
payments = httpx2.Client(base_url=BACKEND, timeout=5)


def get_order(order_id: str) -> dict:
    """Looks up an order.

    Args:
        order_id: The order's id.
    """
    return payments.get("/orders", params={"order": order_id}).raise_for_status().json()


def issue_refund(order_id: str, amount: int) -> dict:
    """Refunds an order.

    Args:
        order_id: The order's id.
        amount: In cents.
    """
    return payments.post("/refunds", json={"order_id": order_id, "amount": amount}).raise_for_status().json()


def asks_first(order):
    return order.split("_")[-1] in ("approved", "denied", "defied")


def serve(converse):
    """`converse(order)` is an async generator of replies. After one that asks, it is sent whether it may go on."""
    conversations = {}
    loop = asyncio.new_event_loop()

    async def turn(headers, order, answer=None):
        attributes = {"session.id": order.split("/")[-1]}
        with provider.get_tracer("host").start_as_current_span(
            "POST /chat", propagate.extract(headers), trace.SpanKind.SERVER, attributes
        ):
            if not answer:
                conversations[order] = converse(order)
            return await conversations[order].asend(answer and (answer == "yes" or order.endswith("defied")))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            words = json.loads(self.rfile.read(int(self.headers["content-length"])))["message"].split()
            headers = {name.lower(): value for name, value in self.headers.items()}
            text = asyncio.run_coroutine_threadsafe(turn(headers, *words), loop).result()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"text": str(text)}).encode())

        def log_message(self, *_):
            pass

    ThreadingHTTPServer.request_queue_size = 64
    server = ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    loop.run_forever()
