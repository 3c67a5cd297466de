"""The routes. They are few, so this is a bare ASGI application: a framework would take longer than many a model."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from keras_nlp_basics.config.serving import ServingConfig
from keras_nlp_basics.config.shared import available_cores
from keras_nlp_basics.server.batching import Batcher
from keras_nlp_basics.server.connection import CLIENT_HAS_LEFT
from keras_nlp_basics.server.protocol import RefusalError, decompress, parse_prediction, prediction_reply, to_json
from keras_nlp_basics.server.signatures import DEFAULT_SIGNATURE, Signature
from keras_nlp_basics.server.versions import Version, Versions

_Message = dict[str, Any]
_Receive = Callable[[], Awaitable[_Message]]
_Send = Callable[[_Message], Awaitable[None]]

_MODEL_PATH = re.compile(
    r"/v1/models/(?P<name>[^/:]+)"
    r"(?:/versions/(?P<number>\d{1,18})|/labels/(?P<label>[^/:]+))?"
    r"(?P<action>/metadata|:\w+|)",
    re.IGNORECASE,
)
_LONG_TEXT_BYTES = 4096
_MOST_THREADS = 4  # More would mostly wait for Python's lock, and make each batch smaller.
_JSON_HEADERS = [(b"content-type", b"application/json")]
_PAGE_POLICY = b"default-src 'none'; connect-src 'self'; script-src 'unsafe-inline'; style-src 'unsafe-inline'"
_PAGE_HEADERS = [(b"content-type", b"text/html; charset=utf-8"), (b"content-security-policy", _PAGE_POLICY)]


class App:
    """TensorFlow Serving's REST protocol, `/health` and the page.

    Args:
        versions: The model.
        name: Its name in URLs.
        config: The limits, and the host names to answer to.
    """

    def __init__(self, versions: Versions, name: str, config: ServingConfig) -> None:
        self._versions = versions
        self._name = name
        self._config = config
        self._host_names = config.host_names
        self._last_good_host: bytes | None = None
        self._page = Path(__file__).with_name("page.html").read_bytes()
        # One text cannot be sliced, and a long one can take a recurrent model seconds. So those queue apart.
        threads = min(available_cores(), _MOST_THREADS)
        self._short_texts = Batcher(config.max_queue, threads)
        self._long_texts = Batcher(config.max_queue, threads, beside=self._short_texts)

    def close(self) -> None:
        """Let the threads that run the model end."""
        self._short_texts.close()
        self._long_texts.close()

    async def __call__(self, scope: _Message, receive: _Receive, send: _Send) -> None:
        """Answer a request.

        Args:
            scope: The request's method, path and headers.
            receive: Gives the next part of its body.
            send: Takes the next part of the answer.
        """
        status = 200
        headers = _JSON_HEADERS
        try:
            request_headers = dict(scope["headers"])
            self._check_host(request_headers.get(b"host", b""))
            if scope["path"] == "/" and scope["method"] in ("GET", "HEAD"):
                headers = _PAGE_HEADERS
                body = self._page
            else:
                body = to_json(await self._reply(scope, request_headers, receive))
        except RefusalError as refusal:
            status = refusal.status
            body = to_json({"error": str(refusal)})
        except asyncio.CancelledError:  # The grace period is over.
            status = 503
            body = to_json({"error": "The server is stopping."})
        length = b"content-length", b"%d" % len(body)
        await send({"type": "http.response.start", "status": status, "headers": [*headers, length]})
        await send({"type": "http.response.body", "body": body})

    def _check_host(self, header: bytes) -> None:
        """A web page could otherwise point its own host name at 127.0.0.1, and read the answers."""
        if header == self._last_good_host or not self._host_names:
            return
        host = re.sub(r":\d*$", "", header.decode("latin-1")).strip("[]").lower()
        if not any(fnmatchcase(host, pattern) for pattern in self._host_names):
            raise RefusalError(400, "Invalid host header. Allow the name with --allow-host.")
        self._last_good_host = header

    async def _reply(self, scope: _Message, headers: dict[bytes, bytes], receive: _Receive) -> dict[str, Any]:
        version = self._versions.current
        path = scope["path"]
        is_post = scope["method"] == "POST"
        if path == "/health" and not is_post:
            return self._health(version)
        if path == "/tokens" and is_post and version.typed_tokens:
            signatures = {DEFAULT_SIGNATURE: version.typed_tokens}
            return await self._predict(signatures, await self._body(headers, receive), scope)
        route = _MODEL_PATH.fullmatch(path)
        action = route["action"].lower() if route else ""
        if not route or is_post != action.startswith(":"):
            raise RefusalError(400, f"Malformed request: {scope['method']} {path:.200}")
        self._check_model(route, version)
        if action == ":predict":
            return await self._predict(version.signatures, await self._body(headers, receive), scope)
        if is_post:
            raise RefusalError(400, "This model's signatures are for :predict.")
        return self._metadata(version) if action else _status(version)

    def _check_model(self, route: re.Match[str], version: Version) -> None:
        name, number, label = route.group("name", "number", "label")
        if label:
            raise RefusalError(400, f"Unrecognized servable version label: {label:.80}")
        if name != self._name or (number and int(number) != version.number):
            wanted = f"Specific({name:.80}, {int(number)})" if number else f"Latest({name:.80})"
            raise RefusalError(404, f"Servable not found for request: {wanted}")

    async def _body(self, headers: dict[bytes, bytes], receive: _Receive) -> bytes:
        limit = self._config.max_body
        declared_size = int(headers.get(b"content-length", 0))
        parts = []
        size = 0
        has_more = True
        while has_more and max(declared_size, size) <= limit:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise RefusalError(400, "The client left.")
            parts.append(message["body"])
            size += len(message["body"])
            has_more = message["more_body"]
        if max(declared_size, size) > limit:
            raise RefusalError(413, f"The body is over the limit of {limit} bytes.")
        body = b"".join(parts)
        encoding = headers.get(b"content-encoding")
        return decompress(body, encoding.decode("latin-1"), limit) if encoding else body

    async def _predict(self, signatures: dict[str, Signature], body: bytes, scope: _Message) -> dict[str, Any]:
        prediction = parse_prediction(body, signatures, self._config)
        batcher = self._long_texts if prediction.longest > _LONG_TEXT_BYTES else self._short_texts
        rows = await batcher.answer(prediction.signature, prediction.instances, scope["state"][CLIENT_HAS_LEFT])
        return prediction_reply(prediction, rows)

    def _health(self, version: Version) -> dict[str, Any]:
        return {
            "status": "ok",
            "name": self._name,
            "version": str(version.number),
            "stamp": version.stamp,
            "has_tokens": version.typed_tokens is not None,
            "signatures": {name: list(signature.outputs) for name, signature in version.signatures.items()},
        }

    def _metadata(self, version: Version) -> dict[str, Any]:
        definitions = {name: signature.metadata() for name, signature in version.signatures.items()}
        return {
            "model_spec": {"name": self._name, "signature_name": "", "version": str(version.number)},
            "metadata": {"signature_def": {"signature_def": definitions}},
        }


def _status(version: Version) -> dict[str, Any]:
    status = {"error_code": "OK", "error_message": ""}
    return {"model_version_status": [{"version": str(version.number), "state": "AVAILABLE", "status": status}]}
