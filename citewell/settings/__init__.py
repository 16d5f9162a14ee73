"""Every setting, read once from `CITEWELL_*` environment variables."""

from pydantic import ValidationError

from citewell.errors import Invalid
from citewell.settings.agent import AgentSettings
from citewell.settings.answering import AnsweringSettings
from citewell.settings.checking import CheckingSettings
from citewell.settings.evals import EvalSettings
from citewell.settings.inference import InferenceSettings
from citewell.settings.operations import OperationsSettings
from citewell.settings.parsing import ParsingSettings
from citewell.settings.search import SearchSettings
from citewell.settings.server import ServerSettings
from citewell.settings.sources import SourceSettings
from citewell.settings.stack import StackSettings
from citewell.settings.tools import ToolSettings
from citewell.settings.web import WebSettings


class Settings(
    StackSettings,
    ServerSettings,
    WebSettings,
    ParsingSettings,
    SourceSettings,
    InferenceSettings,
    SearchSettings,
    AnsweringSettings,
    AgentSettings,
    ToolSettings,
    CheckingSettings,
    EvalSettings,
    OperationsSettings,
):
    """All sections together."""


def load_settings() -> Settings:
    """Read the environment, naming each variable that holds a value it cannot have."""
    try:
        return Settings()
    except ValidationError as error:
        problems = (f"CITEWELL_{'_'.join(map(str, e['loc'])).upper()}: {e['msg']}" for e in error.errors())
        raise Invalid("; ".join(problems), code="invalid_setting") from None
