"""The OpenAI-compatible routes."""

from fastapi import APIRouter

from api.v1 import chat, files, members, responses, vector_stores

router = APIRouter(prefix="/v1", tags=["OpenAI"])
for module in (files, vector_stores, members, chat, responses):
    router.include_router(module.router)
