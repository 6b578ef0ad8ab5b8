"""The queue."""

from fastapi import APIRouter

router = APIRouter()
