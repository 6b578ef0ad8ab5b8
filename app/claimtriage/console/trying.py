"""Try a claim."""

from fastapi import APIRouter, Request, Response

from claimtriage.console.pages import render

router = APIRouter()


@router.get("/console/try")
def show_form(request: Request) -> Response:
    return render(request, "error.html", title="Try a claim", detail="soon")
