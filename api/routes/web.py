"""The web app and the API reference, under policies that let a page run and load nothing from elsewhere."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)

_FILES = StaticFiles(directory=Path(__file__).parent.with_name("web"))
# FastAPI's own page takes Swagger UI from a CDN, whose script could then act as whoever is signed in.
_SWAGGER = StaticFiles(packages=[("fastapi_offline", "static")])

_OWN_HOST = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
)
# With no Trusted Types policy allowed, the browser itself refuses innerHTML and its like.
_APP_POLICY = (*_OWN_HOST, "img-src 'self'", "require-trusted-types-for 'script'", "trusted-types 'none'")
_REFERENCE_POLICY = (*_OWN_HOST, "img-src 'self' data:")
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    # Revalidated on each load, so that an upgrade never mixes old modules with new.
    "Cache-Control": "no-cache",
}


@router.api_route("/", methods=["GET", "HEAD"])
async def app_page(request: Request) -> Response:
    return await _file(request, _FILES, "index.html")


@router.get("/static/{path:path}")
async def app_file(request: Request, path: str) -> Response:
    return await _file(request, _FILES, path)


@router.get("/docs")
async def reference_page(request: Request) -> Response:
    return await _file(request, _FILES, "reference.html", _REFERENCE_POLICY)


@router.get("/docs/{name}")
async def reference_file(request: Request, name: str) -> Response:
    return await _file(request, _SWAGGER, name)


async def _file(
    request: Request, files: StaticFiles, path: str, policy: tuple[str, ...] = _APP_POLICY
) -> Response:
    response = await files.get_response(path, request.scope)
    response.headers.update(_HEADERS | {"Content-Security-Policy": "; ".join(policy)})
    return response
