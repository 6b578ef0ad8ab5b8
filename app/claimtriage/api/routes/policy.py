"""The policy, and trying a draft of it."""

from fastapi import APIRouter

router = APIRouter()
