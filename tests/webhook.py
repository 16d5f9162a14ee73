"""A receiver of webhooks, on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer


class Webhook:
    """A context manager. It answers with each of `refusals` in turn, and then keeps bodies in `posts`."""

    def __init__(self):
        self.posts, self.refusals = [], []
        self._server = HTTPServer(("127.0.0.1", 0), _Handler)
        self._server.webhook = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/hooks/secret-token"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def about(self, run_id):
        return [post for post in self.posts if post["run"]["id"] == run_id]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        webhook = self.server.webhook
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not webhook.refusals:
            webhook.posts.append(body)
        self.send_response(webhook.refusals.pop(0) if webhook.refusals else 204)
        self.end_headers()
