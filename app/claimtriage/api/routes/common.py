"""What the routes share: the deployment, the caller and the body."""

from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request, Security
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from claimtriage.api.bodies import MAX_BODY, Body, bearer_key
from claimtriage.api.openapi import COMPONENT, json_body
from claimtriage.service.access import Caller, Role, authenticate
from claimtriage.service.deployment import Deployment

Shape = TypeVar("Shape", bound=BaseModel)


async def _deployment(request: Request) -> Deployment:
    return request.app.state.deployment


Deployed = Annotated[Deployment, Depends(_deployment)]


def _caller(*roles: Role) -> Any:
    def check(request: Request, _: Annotated[object, Security(HTTPBearer(auto_error=False))]) -> Caller:
        database = request.app.state.deployment.database
        return authenticate(database, bearer_key(dict(request.headers.raw))).require(*roles)

    return Depends(check)


Anyone = Annotated[Caller, _caller(*Role)]
Investigator = Annotated[Caller, _caller(Role.INVESTIGATOR)]
Admin = Annotated[Caller, _caller(Role.ADMIN)]


async def sent(request: Request, shape: type[Shape]) -> Shape:
    """The JSON body, within its limits. FastAPI's own reading would come before the key's check, and has none."""
    with Body(dict(request.headers.raw), request.receive, MAX_BODY) as body:
        return shape.model_validate(await body.json())


def takes(shape: type[BaseModel]) -> dict[str, Any]:
    """The `openapi_extra` of a route that reads its body with `sent`."""
    return {"requestBody": json_body(shape.model_json_schema(ref_template=COMPONENT))}
