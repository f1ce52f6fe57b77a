"""The routes. Each request is answered whole on the one web thread, which bounds what they cost."""

import logging
import zlib
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from dgamon.core.errors import InputError
from dgamon.core.locale import Locale, current_locale, in_locale, in_utc, language_of
from dgamon.core.messages.json import encode_local_words
from dgamon.device.store.database import READ_ERRORS, Database, open_database, reading
from dgamon.device.store.password import stored_hash
from dgamon.device.views import chromatograms, diagnosis, instrument, logbook, site, trends
from dgamon.device.views.query import NotFoundError, Query, read_query
from dgamon.device.views.report import evidence
from dgamon.device.views.report import sheet as report
from dgamon.device.views.status import read_status
from dgamon.device.web.guard import Guard
from dgamon.device.web.locale import page_locale

STATIC = Path(__file__).parent / "static"
TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'"
HEADERS = {
    "Content-Security-Policy": f"{POLICY}; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
LANGUAGE_COOKIE = "dgamon-language"
UNREADABLE = t"the database cannot be read; run `dgamon doctor` on the device"

log = logging.getLogger("dgamon")


def make_app(folder: Path, *, loopback: bool) -> Starlette:
    guard = Guard(loopback=loopback)
    files = {f"/static/{path.name}": path for path in STATIC.iterdir()} | {"/": STATIC / "index.html"}
    api: dict[str, Callable[[Database, Query], object]] = {
        "/api/status": lambda db, _: read_status(db, folder),
        "/api/overview": lambda db, query: site.overview(db, folder, query),
        "/api/tank": lambda db, query: site.one_tank(db, folder, query),
        "/api/trends": trends.trends,
        "/api/readings": trends.readings_page,
        "/api/run": chromatograms.run,
        "/api/diagnosis": diagnosis.diagnosis,
        "/api/instrument": instrument.instrument,
        "/api/log": logbook.log,
        "/api/locale": lambda _db, _query: page_locale(),
    }

    def answer(request: Request, db: Database) -> Response:
        path = request.scope["path"]
        if path in files:
            return _file(request, files[path])
        if path not in api and path != "/report":
            raise NotFoundError(t"there is nothing at {path}; the API has {list(api)}")
        query = read_query(db, request.query_params)
        if path in api:
            with nullcontext() if query.local else in_utc():
                return _json(api[path](db, query))
        page = report.report_html(evidence.gather(db, folder, query.tank, query.days))
        return HTMLResponse(
            page, headers={"Content-Security-Policy": f"{report.POLICY}; frame-ancestors 'none'"}
        )

    async def endpoint(request: Request) -> Response:
        with in_locale(_locale_of(request)):
            try:
                with open_database(folder) as db:
                    response = await guard.refusal(request, stored_hash(db)) or _answered(answer, request, db)
            except (InputError, *READ_ERRORS) as error:
                # Not for the reader, who may not have signed in.
                log.error("web: cannot read the database: %s", error)
                response = _json({"error": UNREADABLE}, 503)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    squeeze = Middleware(GZipMiddleware, compresslevel=1)  # sites are often behind a slow modem
    return Starlette(routes=[Route("/{path:path}", endpoint)], middleware=[squeeze])


def _locale_of(request: Request) -> Locale:
    """The page's switch keeps its choice in a cookie, so the report follows it too."""
    site_locale = current_locale()
    return Locale(
        language_of(request.cookies.get(LANGUAGE_COOKIE, "")) or site_locale.language, site_locale.zone
    )


def _answered(answer: Callable[[Request, Database], Response], request: Request, db: Database) -> Response:
    try:
        with reading(db):
            return answer(request, db)
    except InputError as error:
        return _json({"error": str(error)}, 404 if isinstance(error, NotFoundError) else 400)


def _json(document: object, status: int = 200) -> Response:
    return Response(encode_local_words(document), status, media_type="application/json")


def _file(request: Request, path: Path) -> Response:
    body = path.read_bytes()
    headers = {"ETag": f'W/"{zlib.crc32(body):x}"', "Cache-Control": "private, no-cache"}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(body, headers=headers, media_type=TYPES.get(path.suffix, "text/plain"))
