"""Model versions and retraining."""

from fastapi import APIRouter

router = APIRouter()
