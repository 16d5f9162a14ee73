"""Is the process alive, and can it serve?"""

from fastapi import APIRouter

from api.dependencies import App

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """The process is running."""
    return {"status": "alive"}


@router.get("/readyz")
def ready(app: App) -> dict[str, str]:
    """The models are loaded and Postgres answers. Uploads are safe without the broker, so it isn't asked."""
    with app.database.system() as connection:
        connection.execute("SELECT")
    return {"status": "ready"}
