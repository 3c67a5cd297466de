"""The peer of `knb serve`: plain_server.py SAVED_MODEL. The same stack, with one call of the model for each request."""

import socket
import sys

import tensorflow as tf
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

model = tf.saved_model.load(sys.argv[1])


async def predict(request: Request) -> JSONResponse:
    outputs = model.signatures["serving_default"](text=tf.constant((await request.json())["instances"]))
    label, labels, probabilities = (outputs[name].numpy()[0] for name in ("label", "labels", "probabilities"))
    row = {"label": label.decode(), "labels": list(map(bytes.decode, labels)), "probabilities": probabilities.tolist()}
    return JSONResponse({"predictions": [row]})


listener = socket.create_server(("127.0.0.1", 0))
print(f"serving at http://127.0.0.1:{listener.getsockname()[1]}/", file=sys.stderr, flush=True)
app = Starlette(routes=[Route("/v1/models/model:predict", predict, methods=["POST"])])
uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
