"""Model versions."""

from fastapi import APIRouter

router = APIRouter()
