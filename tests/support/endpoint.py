"""A server on the loopback interface."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain, repeat


def completion(content, finish="stop", **message):
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": content, **message}}
    usage = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}
    return 200, {
        "id": "1",
        "object": "chat.completion",
        "created": 0,
        "model": "m",
        "choices": [choice],
        "usage": usage,
    }


@contextmanager
def answering(answer):
    """Yields the URL and the POST requests so far. `answer(path, body)` gives a status, a body and perhaps headers.

    The body of a GET is None. An answer of None cuts the connection.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply(answer(self.path, None))

        def do_POST(self):
            requests.append((self.headers, body := json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.reply(answer(self.path, body))

        def reply(self, answered):
            if answered is None:
                return
            status, body, headers = (*answered, {"retry-after-ms": "1"})[:3]
            self.send_response(status)
            self.send_header("Content-Type", "text/html" if isinstance(body, str) else "application/json")
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1", requests
        finally:
            server.shutdown()


def serving(*replies):
    """Each POST gets the next reply, and the last is repeated."""
    upcoming = chain(replies, repeat(replies[-1]))
    return answering(lambda _, body: (404, {}) if body is None else next(upcoming))
