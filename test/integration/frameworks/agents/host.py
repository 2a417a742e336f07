"""What the Python agents share: the same tracer, tools, script and endpoints as host.mjs."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlparse

from opentelemetry import propagate, trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
tracer = provider.get_tracer("agent")
refunds = []
conversations = {}


def form_of(order):
    return order.split("_")[-1]


def asks_first(order):
    return form_of(order) in ("approved", "denied", "defied")


def get_order(order_id: str):
    return {"id": order_id, "total": 5000}


def issue_refund(order_id: str, amount: int):
    if form_of(order_id) == "throws":
        raise RuntimeError("payments are down")
    is_first = all(refund["order"] != order_id for refund in refunds)
    refunds.append({"id": f"re_{order_id}_{len(refunds)}", "order": order_id, "amount": amount})
    if is_first and form_of(order_id) in ("timeout", "retried"):
        raise TimeoutError("payments timed out")
    return {"status": "succeeded", "amount": amount}


def script(order_id):
    amounts = {"twice": [2000, 2000], "retried": [2000, 2000], "corrected": ["twenty", 2000]}.get(form_of(order_id), [2000])
    yield {"id": "call_0", "name": "get_order", "args": {"order_id": order_id}}
    for index, amount in enumerate(amounts, 1):
        yield {"id": f"call_{index}", "name": "issue_refund", "args": {"order_id": order_id, "amount": amount}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        [order] = parse_qs(urlparse(self.path).query)["order"]
        self.answer({"data": [refund for refund in refunds if refund["order"] == order]})

    def do_POST(self):
        order, *answer = json.loads(self.rfile.read(int(self.headers["content-length"])))["message"].split()
        parent = propagate.extract({name.lower(): value for name, value in self.headers.items()})
        with tracer.start_as_current_span("POST /chat", parent):
            if not answer:
                conversations[order] = self.server.converse(order)
            approved = (answer == ["yes"] or form_of(order) == "defied") if answer else None
            self.answer({"text": conversations[order](approved) or "Approve?"})

    def answer(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def serve(converse):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.converse = converse
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
