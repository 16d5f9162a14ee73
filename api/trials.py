"""A trial as requests give it: the variants to try, and which of them a search or question belongs to."""

import json
import textwrap
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from api.collection_settings import SettingsFields
from api.fields import Body, Text
from api.services import Services
from citewell.records.collection_settings import Variant
from citewell.store import trials
from citewell.store.access import Caller

MAX_NAME_CHARACTERS = 200
NAMED_VALUE_CHARACTERS = 40

Name = Annotated[Text, Field(pattern=r"\S", max_length=MAX_NAME_CHARACTERS)]


class VariantFields(Body):
    name: Name | None = Field(None, examples=[None])
    """What its arm is called; by default, what it changes."""
    settings: SettingsFields = Field(default_factory=SettingsFields, examples=[{"rerank": True}])
    model: Annotated[Text, Field(min_length=1, max_length=512)] | None = Field(None, examples=[None])
    """Another embedder. The collection is embedded with it first, in a generation that does not serve."""

    def variant(self, app: Services) -> Variant:
        settings = self.settings.changes(app.settings)
        changes = settings | ({"model": self.model} if self.model else {})
        name = self.name or ",".join(f"{key}={_short(value)}" for key, value in changes.items())
        return Variant(name=name, settings=settings, model=self.model)


class TrialArm(Body):
    """How a trial's worker asks its cases. It is open only to those as whom they are asked, until it ends."""

    run_id: Text
    variant: Name

    def find(self, app: Services, caller: Caller, collections: Sequence[str] | None) -> Variant:
        return trials.being_tried(app.database, caller, collections, self.run_id, self.variant)


def _short(value: object) -> str:
    text = "default" if value is None else value if isinstance(value, str) else json.dumps(value)
    return (
        " ".join(text.split())
        if len(text) <= NAMED_VALUE_CHARACTERS
        else textwrap.wrap(text, NAMED_VALUE_CHARACTERS)[0] + "…"
    )
