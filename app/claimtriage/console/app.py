"""The console as an application of its own. It loads at its first request, so a worker that only scores is lean."""

from fastapi import FastAPI
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.responses import RedirectResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from claimtriage.service.deployment import Deployment

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def add_console(app: FastAPI) -> None:
    """Serve the pages at /console. A mount would answer that very address with a redirect."""
    console, to_console = _Console(app.state.deployment), RedirectResponse("/console", 303)
    routes: dict[str, ASGIApp] = {
        "/": to_console,
        "/console/": to_console,
        "/console": console,
        "/console/{page:path}": console,
    }
    app.router.routes.extend(Route(path, answer, include_in_schema=False) for path, answer in routes.items())


class _Console:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._pages: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Cache-Control"] = "no-cache" if scope["path"].startswith("/console/static/") else "no-store"
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if not self._pages:
            pages = await run_in_threadpool(self._load)
            self._pages = self._pages or pages
        await self._pages(scope, receive, with_headers)

    def _load(self) -> ASGIApp:
        from claimtriage.console.site import create_console

        return create_console(self._deployment)
