"""Serving on loopback, with the guards that keep other sites and other files out."""

import contextlib
import os
import socket
import tempfile
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse

from tuli.errors import TuliError
from tuli.progress import say
from tuli.studio.desk import Desk
from tuli.studio.interface import add_routes

HOST, USUAL_PORT = "127.0.0.1", 7860
OWN_NAMES = (HOST, "localhost")
POLICY = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; form-action 'self'; frame-ancestors 'self'"
# Gradio's routes that hand out or fetch files. Pictures are inside the pages, so none is needed.
CLOSED = ("/gradio_api/file", "/gradio_api/proxy", "/gradio_api/deep_link")


def listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return socket.create_server((HOST, 0))
        raise TuliError(
            f"Port {port} cannot be used ({os.strerror(error.errno or 0)}). Choose another --port."
        ) from error


def run(desk: Desk, listening: socket.socket) -> None:
    with tempfile.TemporaryDirectory(prefix="tuli-uploads-") as uploads:
        os.environ.update(GRADIO_ANALYTICS_ENABLED="False", GRADIO_TEMP_DIR=uploads)
        from tuli.studio.page import mount

        app = FastAPI(openapi_url=None)
        add_routes(app, desk)
        mount(app, desk)
        app.middleware("http")(_guard)
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1))
        say(f"The studio is at http://{HOST}:{listening.getsockname()[1]} until you press Ctrl-C.")
        with contextlib.suppress(KeyboardInterrupt):
            server.run([listening])


async def _guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    """Any site that the user visits can send requests to loopback, and one whose name resolves here could read them."""
    host = request.headers.get("host", "")
    origin = urlsplit(request.headers.get("origin", f"//{host}")).netloc
    if host.partition(":")[0] not in OWN_NAMES or origin != host or request.scope["path"].startswith(CLOSED):
        return PlainTextResponse("Forbidden", 403)
    response = await answer(request)
    response.headers.setdefault("Content-Security-Policy", POLICY)
    return response
