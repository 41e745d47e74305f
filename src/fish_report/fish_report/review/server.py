"""Serves the review on loopback, to its own pages only."""

import mimetypes
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import WSGIRequestHandler, make_server

from fish_core.errors import FishgaugeError, SettingsError

HOST = "127.0.0.1"
MOST_BYTES = 100_000  # in a request

_NOTHING_ELSE = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
REPORT_POLICY = f"{_NOTHING_ELSE}; style-src 'unsafe-inline'; img-src data:"
_HEADERS = {
    "Content-Security-Policy": f"{_NOTHING_ELSE}; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "media-src 'self'; img-src data:",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def guarded_app() -> Flask:
    """Its answers to mistakes are JSON, with the `error` as one line."""
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
    app = Flask(__name__, static_folder="web", template_folder="web")
    app.config["MAX_CONTENT_LENGTH"] = MOST_BYTES

    @app.before_request
    def refuse_strangers() -> None:
        own, headers = request.host_url.rstrip("/"), request.headers
        # A page elsewhere can make its own name lead here, but cannot make the browser send ours.
        is_own = request.host.partition(":")[0] in (HOST, "localhost") and headers.get("Origin", own) == own
        if not is_own or headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
            abort(403, "The review answers only its own pages. Paste its address into the address bar.")
        if request.method == "POST" and request.mimetype != "application/json":  # no form can send that
            abort(415, "Send JSON.")

    @app.after_request
    def restrict(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> tuple[dict[str, Any], int]:
        return {"error": error.description}, error.code or 500

    @app.errorhandler(FishgaugeError)
    def failed(error: FishgaugeError) -> tuple[dict[str, Any], int]:
        return {"error": str(error)}, 409

    return app


class _Quiet(WSGIRequestHandler):
    def log(self, type: str, message: str, *args: Any) -> None:
        pass


@contextmanager
def listening(app: Flask, port: int) -> Iterator[str]:
    """Yields the address."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise SettingsError(f"Port {port} is taken or not allowed. Give another --port, or none.") from error
    with listener:
        server = make_server(HOST, port, app, threaded=True, request_handler=_Quiet, fd=listener.fileno())
    thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True)
    thread.start()
    try:
        yield f"http://{HOST}:{server.port}/"
    finally:
        server.shutdown()
        thread.join()
