"""One case, and the work on it."""

from fastapi import APIRouter

router = APIRouter()
