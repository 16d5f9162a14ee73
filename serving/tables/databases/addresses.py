"""Reads a database's URL, and decides where it may lead."""

import ssl
from pathlib import Path
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from citewell.errors import Invalid
from ingest.sources.guard import Guard

FORMS = "Write it as postgresql://USER:PASSWORD@HOST:5432/NAME or sqlite:////PATH."
# libpq has others that name a further host, a file of passwords or a service, or set the server's options.
_OPTIONS = ("sslmode", "sslrootcert", "channel_binding")


def location_of(url: str) -> str:
    """The URL without its password."""
    parts = _split(url)
    if parts.scheme == "sqlite":
        return url
    return f"postgresql://{parts.username}@{parts.netloc.rpartition('@')[2]}{parts.path}"


def address_of(url: str, guard: Guard) -> dict[str, str]:
    """What to connect with. libpq never sees the URL, and connects to the addresses that were checked."""
    parts = _split(url)
    if parts.scheme == "sqlite":
        return {"path": str(guard.path(Path(url.partition(":///")[2])))}
    options = dict(parse_qsl(parts.query, keep_blank_values=True))
    for name in options.keys() - _OPTIONS:
        raise Invalid(f"A database's URL cannot have the option {name!r:.40}, only {', '.join(_OPTIONS)}.")
    options |= _verification(options, guard)
    host = parts.hostname or ""
    addresses = guard.addresses(host)
    return options | {
        "host": ",".join([host] * len(addresses)),
        "hostaddr": ",".join(addresses),
        "port": str(parts.port or 5432),
        "user": unquote(parts.username or ""),
        "password": unquote(parts.password or ""),
        "dbname": unquote(parts.path[1:]),
    }


def _verification(options: dict[str, str], guard: Guard) -> dict[str, str]:
    """To name an authority is to ask for a check. libpq alone would go on in the clear once that failed."""
    roots = options.get("sslrootcert")
    mode = options.get("sslmode") or ("verify-full" if roots else "prefer")
    if roots and mode in ("allow", "prefer"):
        raise Invalid(f"With sslmode={mode}, a bad certificate stops nothing. Use sslmode=verify-full.")
    if roots and roots != "system":
        return {"sslmode": mode, "sslrootcert": str(guard.path(Path(roots)))}
    if mode == "verify-full":
        # The OpenSSL that comes with psycopg doesn't know where this system keeps its authorities.
        return {"sslmode": mode, "sslrootcert": ssl.get_default_verify_paths().cafile or "system"}
    return {"sslmode": mode}


def _split(url: str) -> SplitResult:
    """No error quotes the URL, which may hold a password."""
    try:
        parts = urlsplit(url)
        parts.port  # noqa: B018 (it raises for a bad one)
    except ValueError:
        raise Invalid(f"The database's URL cannot be read. {FORMS}") from None
    parts = parts._replace(scheme=parts.scheme.partition("+")[0])
    if parts.scheme == "sqlite" and not parts.netloc and parts.path.startswith("//"):
        return parts
    is_whole = parts.username and parts.hostname and parts.path[1:] and not parts.fragment
    is_one_host = not {*",/%"} & {*(parts.hostname or "")}
    if parts.scheme in ("postgresql", "postgres") and is_whole and is_one_host and "@" not in parts.path:
        return parts
    raise Invalid(f"{FORMS} In a password, write / ? # and @ as %2F %3F %23 and %40.")
