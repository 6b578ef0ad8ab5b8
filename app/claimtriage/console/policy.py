"""The policy, and its what-if."""

from fastapi import APIRouter

router = APIRouter()
