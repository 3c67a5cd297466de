"""The options of the server."""

import ipaddress

from keras_nlp_basics.config.options import Config, config_class, option
from keras_nlp_basics.errors import OptionError

TOP = 10  # The length of a ranked list, from a SavedModel or the server.
_LOOPBACK_NAMES = "localhost", "127.0.0.1", "::1"


@config_class
class ServingConfig(Config):
    """Where the server listens, and its limits."""

    kind = "serve"

    host: str = option("127.0.0.1", "the address to listen on; 0.0.0.0 lets in other machines")
    port: int = option(8501, "the port; 0 takes any free one", least=0, most=65535)
    name: str | None = option(None, "the model's name in URLs (default: its folder's or file's)")
    allow_host: str | None = option(None, "another host name that requests may carry, such as a proxy's")
    max_body: int = option(8 << 20, "the most bytes in a request", least=1)
    max_batch: int = option(1024, "the most texts in a request", least=1)
    max_text: int = option(100_000, "the most bytes in a text", least=1)
    max_queue: int = option(1024, "the most requests that may wait", least=1)
    timeout: float = option(30.0, "the seconds that a client has to send a request", least=0.1)
    grace: int = option(30, "the seconds that requests in flight get to finish, after SIGTERM", least=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.name is not None and (not self.name or {"/", ":"} & set(self.name)):
            raise OptionError("--name must be a word without / or :.")

    @property
    def host_names(self) -> list[str]:
        """The host names that a request may carry. An empty list allows any."""
        if self.allow_host:
            return [*_LOOPBACK_NAMES, self.host, self.allow_host.lower()]
        return [*_LOOPBACK_NAMES, self.host] if _is_loopback(self.host) else []


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
