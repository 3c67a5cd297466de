"""The routes."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from keras_nlp_basics.config.serving import ServingConfig
from keras_nlp_basics.server.batching import Batcher
from keras_nlp_basics.server.protocol import RefusalError, Row, parse_prediction, prediction_reply
from keras_nlp_basics.server.versions import Version, Versions

_PATH = re.compile(r"/v1/models/([^/:]+)(?:/versions/(\d{1,18})|/labels/([^/:]+))?(/metadata|:\w+)?", re.IGNORECASE)
_POLL_SECONDS, _LONG_TEXT = 1, 4096
_PAGE_POLICY = "default-src 'none'; connect-src 'self'; script-src 'unsafe-inline'; style-src 'unsafe-inline'"


def _reply(value: Any, status: int = 200) -> Response:
    return Response(json.dumps(value), status, media_type="application/json")


def make_app(versions: Versions, name: str, config: ServingConfig) -> Starlette:
    page = Path(__file__).with_name("page.html").read_text("utf-8")
    # One text cannot be sliced, and a long one can take a recurrent model seconds. So those queue apart.
    quick, slow = Batcher(config.max_queue), Batcher(config.max_queue)

    async def predict(request: Request, version: Version) -> dict[str, Any]:
        signature, texts, in_rows = parse_prediction(await _body(request, config.max_body), version.input_names, config)
        batcher = slow if max(map(len, texts)) > _LONG_TEXT else quick
        rows = await batcher.answer(partial(version.run, signature), (version, signature), texts)
        return prediction_reply(_repadded(rows) if signature == "surprisal" else rows, in_rows)

    async def answer(request: Request) -> dict[str, Any]:
        version, path = versions.current, request.scope["path"]
        found = _PATH.fullmatch(path)
        asked, number, label, action = found.groups("") if found else ("", "", "", "")
        if not found or (request.method == "POST") != action.startswith(":"):
            raise RefusalError(400, f"Malformed request: {request.method} {path:.200}")
        if label:
            raise RefusalError(400, f"Unrecognized servable version label: {label:.80}")
        if asked != name or int(number or version.number) != version.number:
            wanted = f"Specific({asked:.80}, {number})" if number else f"Latest({asked:.80})"
            raise RefusalError(404, f"Servable not found for request: {wanted}")
        if action.lower() == ":predict":
            return await predict(request, version)
        if action.startswith(":"):
            raise RefusalError(400, "This model's signatures are for :predict.")
        if action:
            described = {"name": name, "signature_name": "", "version": str(version.number)}
            return {"model_spec": described, "metadata": {"signature_def": {"signature_def": version.signature_defs}}}
        state = {"state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
        return {"model_version_status": [{"version": str(version.number), **state}]}

    async def api(request: Request) -> Response:
        try:
            return _reply(await answer(request))
        except RefusalError as refusal:
            return _reply({"error": str(refusal)}, refusal.status)

    async def health(_: Request) -> Response:
        signatures = versions.current.signature_defs
        outputs = {each: list(signatures[each]["outputs"]) for each in versions.current.input_names}
        return _reply({"status": "ok", "name": name, "version": str(versions.current.number), "signatures": outputs})

    async def home(_: Request) -> Response:
        return HTMLResponse(page, headers={"Content-Security-Policy": _PAGE_POLICY})

    async def watch() -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            await asyncio.to_thread(versions.refresh)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        watcher = asyncio.create_task(watch())
        yield
        watcher.cancel()

    every_method = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
    routes = [Route("/", home), Route("/health", health), Route("/{path:path}", api, methods=every_method)]
    # A web page could otherwise point its own host name at 127.0.0.1, and read the answers.
    guard = [Middleware(TrustedHostMiddleware, allowed_hosts=config.host_names)] if config.host_names else []
    return Starlette(routes=routes, middleware=guard, lifespan=lifespan)


async def _body(request: Request, limit: int) -> bytes:
    body, too_large = bytearray(), RefusalError(413, f"The body is over the limit of {limit} bytes.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    try:
        async for part in request.stream():
            body += part
            if len(body) > limit:
                raise too_large
    except ClientDisconnect:
        raise RefusalError(400, "The client left.") from None
    return bytes(body)


def _repadded(rows: list[Row]) -> list[Row]:
    """Pad to the longest text of this request, so that the reply says nothing of those that shared its batch."""
    longest = max(sum(map(bool, row["words"])) for row in rows)
    fills = {"words": [""] * longest, "surprisal": [0.0] * longest}
    return [{name: (row[name] + fill)[:longest] for name, fill in fills.items()} for row in rows]
