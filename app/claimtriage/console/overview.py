"""The manager's figures."""

from fastapi import APIRouter

router = APIRouter()
