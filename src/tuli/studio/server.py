"""Serving on loopback, with the guards that keep other sites and other files out."""

import os
import socket
import tempfile
import threading
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse

from tuli.errors import TuliError
from tuli.progress import say
from tuli.studio.desk import Desk
from tuli.studio.interface import add_routes
from tuli.training.interrupts import HeldInterrupts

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
        # In a thread of its own, since a notebook already runs an event loop in this one.
        (thread := threading.Thread(target=server.run, args=([listening],))).start()
        with HeldInterrupts() as interrupts:
            while thread.is_alive() and not interrupts.caught:
                thread.join(0.2)
            server.should_exit, interrupts.caught = True, 0
            thread.join()


async def _guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    """Any site that the user visits can send requests to loopback, and one whose name resolves here could read them."""
    host = request.headers.get("host", "")
    origin = urlsplit(request.headers.get("origin", f"//{host}")).netloc
    path, asker = request.scope["path"], request.headers.get("sec-fetch-site", "none")
    is_foreign = origin != host or (asker not in ("none", "same-origin") and path != "/")  # a link may lead to the page
    if host.partition(":")[0] not in OWN_NAMES or is_foreign or path.startswith(CLOSED):
        return PlainTextResponse("Forbidden", 403)
    response = await answer(request)
    response.headers.setdefault("Content-Security-Policy", POLICY)
    return response
