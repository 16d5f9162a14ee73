"""Routes for putting one question to every matching document."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import AfterValidator, Field

from api.dependencies import App, Keeper, Reader
from api.fields import Body, Storable, Text
from citewell.export import as_csv
from citewell.records.surveys import Survey, SurveyRow
from citewell.store import surveys

router = APIRouter(prefix="/api", tags=["surveys"])


class SurveyFields(Body):
    question: Annotated[Text, Field(max_length=4000, pattern=r"\S"), AfterValidator(str.strip)]
    filter: Annotated[dict[str, Any], Storable] | None = Field(None, examples=[None])
    """Ask only the documents whose metadata match, in OpenAI's attribute-filter grammar."""
    unsupported: Literal["withhold", "flag"] = "withhold"
    strict: bool = False


class CSVResponse(Response):
    media_type = "text/csv"


@router.post("/collections/{name}/surveys", status_code=202)
def start_survey(app: App, caller: Reader, name: str, fields: SurveyFields) -> Survey:
    """Ask each document in the background. The same request carries on with one that has not finished."""
    survey = surveys.start(
        app.database, caller, name, fields.question, fields.model_dump(exclude={"question"})
    )
    app.nudger.nudge(surveys.JOB)
    return survey


@router.get("/surveys")
def list_surveys(app: App, caller: Reader, limit: Annotated[int, Query(ge=1, le=1000)] = 100) -> list[Survey]:
    """The caller's own, newest first."""
    return surveys.latest(app.database, caller, limit)


@router.get("/surveys/{survey_id}")
def get_survey(app: App, caller: Reader, survey_id: str) -> Survey:
    return surveys.get(app.database, caller, survey_id)


@router.get("/surveys/{survey_id}/rows")
def list_rows(app: App, caller: Reader, survey_id: str) -> list[SurveyRow]:
    """Each document that the caller can still read, with its answer so far."""
    return surveys.rows(app.database, caller, survey_id)


@router.get("/surveys/{survey_id}/answers.csv", response_class=CSVResponse)
def export_rows(app: App, caller: Reader, survey_id: str) -> CSVResponse:
    headers = {"Content-Disposition": 'attachment; filename="answers.csv"', "Cache-Control": "no-store"}
    return CSVResponse(as_csv(surveys.rows(app.database, caller, survey_id)), headers=headers)


@router.delete("/surveys/{survey_id}", status_code=204)
def delete_survey(app: App, caller: Keeper, survey_id: str) -> None:
    """Stop the survey, and delete it with its answers."""
    surveys.delete(app.database, caller, survey_id)
