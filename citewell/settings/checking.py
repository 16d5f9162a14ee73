"""The model that checks each sentence."""

from citewell.settings.section import Section


class CheckingSettings(Section):
    checker_model: str = "google/flan-t5-base"
    """The grounding checker, by name or folder."""
