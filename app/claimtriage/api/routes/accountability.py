"""Exports, replays, erasures and the access log."""

from fastapi import APIRouter

router = APIRouter()
