"""Starting and stopping the server."""

import logging
import re
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Unpack

from keras_nlp_basics.config.keywords import ServingOptions
from keras_nlp_basics.config.serving import ServingConfig
from keras_nlp_basics.config.signatures import takes_options
from keras_nlp_basics.errors import DataError
from keras_nlp_basics.reading.files import PathLike
from keras_nlp_basics.server.versions import Versions

log = logging.getLogger(__name__)
_POLL_SECONDS = 1


@takes_options(ServingConfig)
def serve(path: PathLike, **options: Unpack[ServingOptions]) -> None:
    """Answer over HTTP, in TensorFlow Serving's REST protocol, until SIGTERM or Ctrl-C.

    Args:
        path: A model directory, a file that `import_file` reads, a SavedModel, or a folder of numbered SavedModels.
            Whenever it is replaced, the new model is served.
        **options: The flags of `knb serve`.

    Raises:
        OptionError: If an option is unknown or out of range.
        DataError: If there is no model at the path, or the port is taken.
    """
    import uvicorn

    from keras_nlp_basics.server.app import App
    from keras_nlp_basics.server.connection import connection_class

    config = ServingConfig.from_options(options)
    path = Path(path).absolute()  # A link is not resolved, since pointing it elsewhere is a way to replace a model.
    name = config.name or _usual_name(path)
    with _listen(config) as listener:
        versions = Versions(path)
        with closing(App(versions, name, config)) as app, _following(versions), _surviving_sigterm():
            settings = uvicorn.Config(
                app,
                http=connection_class(config.timeout),
                ws="none",
                lifespan="off",
                proxy_headers=False,
                server_header=False,
                access_log=False,
                log_level="warning",
                timeout_graceful_shutdown=config.grace,
            )
            host = f"[{config.host}]" if listener.family == socket.AF_INET6 else config.host
            log.info("serving %s at http://%s:%s/", name, host, listener.getsockname()[1])
            uvicorn.Server(settings).run([listener])


def _usual_name(path: Path) -> str:
    name = path.stem if path.is_file() else path.resolve().name
    return re.sub("[/:\ud800-\udfff]", "_", name)  # Surrogates stand for bytes of a name that is not UTF-8.


def _listen(config: ServingConfig) -> socket.socket:
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        return socket.create_server((config.host, config.port), family=family)
    except OSError as error:
        address = f"{config.host}:{config.port}"
        raise DataError(f"cannot listen on {address}: {error.strerror}. Try another --port.") from None


@contextmanager
def _following(versions: Versions) -> Iterator[None]:
    """Look for a new model in the background. Stopping does not wait for one that is being loaded."""
    stopped = threading.Event()

    def follow() -> None:
        while not stopped.wait(_POLL_SECONDS):
            versions.refresh()

    threading.Thread(target=follow, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


@contextmanager
def _surviving_sigterm() -> Iterator[None]:
    """Uvicorn raises the signal again once it has finished, which would end the caller's process on the spot."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler_before = signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, handler_before)
