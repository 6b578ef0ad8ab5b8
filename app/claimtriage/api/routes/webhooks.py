"""Where events are sent."""

from fastapi import APIRouter

router = APIRouter()
