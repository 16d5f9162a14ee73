"""The route that lists the configured LLMs."""

from fastapi import APIRouter

from api.dependencies import App, Reader
from citewell.records.collection_settings import ConfiguredLLM

router = APIRouter(prefix="/api", tags=["collections"])


@router.get("/llms")
def list_llms(app: App, _: Reader) -> list[ConfiguredLLM]:
    """The LLMs that a collection's settings may name. `default` answers for those that name none."""
    settings = app.settings
    return [ConfiguredLLM(name=name, model=settings.with_llm(name).llm_model) for name in settings.llm_names]
