"""The ASGI application of one worker."""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version

from anyio import CapacityLimiter
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from claimtriage.api import openapi, problems
from claimtriage.api.batcher import Batcher
from claimtriage.api.chores import Chores
from claimtriage.api.gateway import Gateway, explain
from claimtriage.api.metrics import Metrics
from claimtriage.api.routes import ROUTERS
from claimtriage.api.scoring import Scoring
from claimtriage.console.app import add_console
from claimtriage.errors import InputError, TriageError
from claimtriage.service.casework.upkeep import index_casework
from claimtriage.service.deployment import Deployment
from claimtriage.service.learning.shadowing import score_shadow
from claimtriage.service.notifying.delivering import deliver_webhooks
from claimtriage.settings import Settings

START_SECONDS = 5


def create_app(settings: Settings | None = None) -> ASGIApp:
    deployment, metrics = Deployment(settings or Settings()), Metrics()
    batcher, chores = Batcher(deployment, metrics), Chores(deployment, [deliver_webhooks, score_shadow, index_casework])

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        # A long upgrade goes on behind a server that answers, or a liveness probe would kill it every time.
        (loading := threading.Thread(target=_load, args=(deployment,), daemon=True)).start()
        loading.join(START_SECONDS)
        batcher.start()
        chores.start()
        gc.freeze()  # or each full collection would walk every imported module
        gc.set_threshold(20_000)  # a batch makes thousands of objects and next to no cycles
        yield
        await batcher.stop()
        await asyncio.to_thread(chores.stop)
        deployment.database.close()

    app = FastAPI(
        title="claimtriage",
        version=version("claimtriage"),
        description="Live insurance-claim triage.",
        lifespan=lifespan,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(
            (Exception, TriageError, HTTPException, RequestValidationError, ValidationError), _problem
        ),
    )
    app.state.deployment, app.state.metrics = deployment, metrics
    app.state.health_threads = CapacityLimiter(2)  # of its own, so that it waits behind no other request
    for router in ROUTERS:
        app.include_router(router)
    add_console(app)
    app.openapi = partial(openapi.document, app)  # type: ignore[method-assign]
    return Gateway(Scoring(deployment.database, batcher), app, metrics)


def _load(deployment: Deployment) -> None:
    try:
        deployment.live()
    except Exception as error:  # start anyway: /health says why, and the worker recovers by itself
        explain(error)


async def _problem(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return problems.response(TriageError(error.detail), error.status_code, error.headers)
    if isinstance(error, RequestValidationError | ValidationError):
        error = InputError.invalid(error.errors())
    return problems.response(explain(error))
