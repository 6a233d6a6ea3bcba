"""Serve a session to one user's browser, on this machine only."""

import io
import secrets
import socket
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from propagule.errors import InputError
from propagule.io.outputs.table import write_text
from propagule.page.session import Session
from propagule.page.state import predictions, state, surroundings
from propagule.progress import quietly

LOOPBACK = "127.0.0.1"
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
BODY_BYTES = 10_000  # A change is a row and two names.


def listen(port: int) -> socket.socket:
    """A socket on the loopback address. Port 0 is any free one."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on port {port}: {error}. Choose another, or leave out --port.") from error
    # A reply leaves in two parts, and the second must not wait for the first to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def make_server(session: Session, title: str, listener: socket.socket) -> tuple[uvicorn.Server, str, str]:
    """A server to run on `listener`, the page's address, and another that leads there only once.

    The last is for starting a browser, whose command line other users of the machine can read.
    """
    guard = Guard(make_app(session, title))
    site = f"http://{LOOPBACK}:{listener.getsockname()[1]}/?token="
    config = uvicorn.Config(guard, lifespan="off", ws="none", log_config=None, access_log=False, proxy_headers=False)
    return uvicorn.Server(config), site + guard.token, site + guard.tickets[0]


class Guard:
    """Lets through only requests that carry the token, name this machine, and come from no other site's page."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self.token = secrets.token_urlsafe(24)
        self.tickets = [secrets.token_urlsafe(24)]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await self._handler(Request(scope))(scope, receive, send_with_headers)

    def _handler(self, request: Request) -> ASGIApp:
        host, token = request.headers.get("host", ""), request.query_params.get("token", "").encode()
        name, _, port = host.partition(":")
        if name not in (LOOPBACK, "localhost") or (port and not port.isdecimal()):
            return PlainTextResponse("This page answers only at 127.0.0.1 or localhost.", 403)
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("This page takes no requests from other sites.", 403)
        if self.tickets and secrets.compare_digest(token, self.tickets[0].encode()):
            self.tickets.clear()
            return RedirectResponse(f"/?token={self.token}", 303)
        if not secrets.compare_digest(token, self.token.encode()):
            return PlainTextResponse("Open the whole address that `propagule label` printed, with its token.", 403)
        return self._app


def make_app(session: Session, title: str) -> Starlette:
    """The routes. Those that use or change the answers are coroutines, so they run one at a time."""
    folder, size = files("propagule.page") / "static", len(session.items.graph)
    index = Template((folder / "index.html").read_text("utf-8"))
    styles = (files("propagule.report") / "templates" / "style.css").read_bytes() + (folder / "page.css").read_bytes()
    script = (folder / "page.js").read_bytes()

    def row_in(values: Any) -> int:
        if not (row := str(values.get("row"))[:20]).isdecimal() or int(row) >= size:
            raise HTTPException(400, "There is no such row.")
        return int(row)

    def page(request: Request) -> Response:
        html = index.substitute(token=request.query_params["token"], title=escape(title))
        return Response(html, media_type="text/html")

    async def look(request: Request) -> Response:
        with quietly():
            session.refresh()
        return JSONResponse(state(session, row_in(request.query_params) if "row" in request.query_params else None))

    async def change(request: Request) -> Response:
        if int(request.headers.get("content-length", BODY_BYTES)) >= BODY_BYTES:
            raise HTTPException(413, "That is too long.")
        try:
            values = await request.json()
        except (ValueError, RecursionError):
            values = None
        with quietly():
            session.refresh()
        row = None
        match request.path_params["action"], values:
            case "answer", {"label": str(label)}:
                session.answer(row_in(values), label, values.get("seen"))
            case "skip", dict():
                session.skip(row_in(values))
            case "rename", {"old": str(old), "new": str(new)}:
                row = None if values.get("row") is None else row_in(values)
                session.rename(old, new)
            case "undo", _:
                row = session.undo()
            case _:
                raise HTTPException(400, "That is not an answer, a skip, a renaming or an undo.")
        return JSONResponse(state(session, row))

    def around(request: Request) -> Response:
        if not session.items.graph.layers:
            raise HTTPException(404, "There is no network.")
        return JSONResponse(surroundings(session, row_in(request.query_params)))

    def picture(request: Request) -> Response:
        if not (found := session.items.picture(row_in(request.query_params), request.path_params["place"])):
            raise HTTPException(404, "That cell names no picture on this machine.")
        return FileResponse(found[0], media_type=found[1])

    def download(request: Request) -> Response:
        write_text(predictions(session), table := io.BytesIO())
        return Response(table.getvalue(), media_type="text/csv")

    def refuse(request: Request, error: Exception) -> Response:
        if isinstance(error, OSError):
            return PlainTextResponse(f"Cannot use {session.file.path}: {error.strerror or error}.", 507)
        return PlainTextResponse(str(error), 409)

    routes = [
        Route("/", page),
        Route("/page.css", lambda request: Response(styles, media_type="text/css")),
        Route("/page.js", lambda request: Response(script, media_type="text/javascript")),
        Route("/state", look),
        Route("/around", around),
        Route("/picture/{place:int}", picture),
        Route("/predictions.csv", download),
        Route("/{action}", change, methods=["POST"]),
    ]
    return Starlette(routes=routes, exception_handlers={InputError: refuse, OSError: refuse})
