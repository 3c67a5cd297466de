"""The bodies of TensorFlow Serving's `:predict`, and the limits on them."""

import base64
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from keras_nlp_basics.config.serving import ServingConfig

DEFAULT_SIGNATURE = "serving_default"
Row = dict[str, Any]


class RefusalError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Prediction(NamedTuple):
    signature: str
    texts: list[bytes]
    in_rows: bool


def parse_prediction(body: bytes, input_names: Mapping[str, str], limits: ServingConfig) -> Prediction:
    """`input_names` holds the name of each signature's one input."""
    try:
        request = json.loads(body.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise RefusalError(400, f"JSON Parse error: {error}") from None
    if not isinstance(request, dict) or ("instances" in request) == ("inputs" in request):
        raise RefusalError(400, "The body must be an object with exactly one of the keys 'instances' and 'inputs'.")
    signature = request.get("signature_name", "")
    if not isinstance(signature, str) or (signature := signature or DEFAULT_SIGNATURE) not in input_names:
        raise RefusalError(400, f"Serving signature name: {signature!r:.80} not found. Use {', '.join(input_names)}.")
    in_rows, name = "instances" in request, input_names[signature]
    values = request["instances"] if in_rows else _named(request["inputs"], name)
    if not isinstance(values, list) or not values:
        raise RefusalError(400, f"Expecting '{'instances' if in_rows else 'inputs'}' to hold a list of some strings.")
    if len(values) > limits.max_batch:
        raise RefusalError(413, f"The request has {len(values)} texts, and the limit is {limits.max_batch}.")
    texts = [_text(_named(value, name) if in_rows else value) for value in values]
    if (longest := max(map(len, texts))) > limits.max_text:
        raise RefusalError(413, f"A text has {longest} bytes, and the limit is {limits.max_text}.")
    if signature == "surprisal" and len(texts) * longest > limits.max_body:
        raise RefusalError(413, f"Padded to the longest, the texts are over the limit of {limits.max_body} bytes.")
    return Prediction(signature, texts, in_rows)


def _named(value: Any, name: str) -> Any:
    if not isinstance(value, dict) or list(value) == ["b64"]:
        return value
    if list(value) != [name]:
        raise RefusalError(400, f"The signature's one input is '{name}', and the request has {list(value)!r:.80}.")
    return value[name]


def _text(value: Any) -> bytes:
    try:
        if isinstance(value, str):
            return value.encode()
        if isinstance(value, dict) and list(value) == ["b64"] and isinstance(value["b64"], str):
            return base64.b64decode(value["b64"] + "=" * (-len(value["b64"]) % 4), validate=True).decode().encode()
    except ValueError:
        raise RefusalError(400, "A text is not valid Unicode, or not UTF-8 in Base64.") from None
    raise RefusalError(400, f"A value of type {type(value).__name__} is not of expected type: string.")


def prediction_reply(rows: list[Row], in_rows: bool) -> dict[str, Any]:
    """A lone output loses its name."""
    if len(rows[0]) == 1:
        return {"predictions" if in_rows else "outputs": [value for row in rows for value in row.values()]}
    return {"predictions": rows} if in_rows else {"outputs": {name: [row[name] for row in rows] for name in rows[0]}}
