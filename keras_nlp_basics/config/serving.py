"""The options of the server."""

from dataclasses import dataclass

from keras_nlp_basics.config.options import Config, option
from keras_nlp_basics.errors import OptionError

_LOOPBACK = "127.0.0.1", "localhost"


@dataclass(frozen=True, kw_only=True)
class ServingConfig(Config):
    kind = "serve"

    host: str = option("127.0.0.1", "the address to listen on; 0.0.0.0 lets in other machines")
    port: int = option(8501, "the port; 0 takes any free one", least=0, most=65535)
    name: str | None = option(None, "the model's name in URLs (default: its folder's)")
    allow_host: str | None = option(None, "another host name that requests may carry, such as a proxy's")
    max_body: int = option(8 << 20, "the most bytes in a request", least=1)
    max_batch: int = option(1024, "the most texts in a request", least=1)
    max_text: int = option(100_000, "the most bytes in a text", least=1)
    max_queue: int = option(1024, "the most requests that may wait", least=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.name is not None and (not self.name or {"/", ":"} & set(self.name)):
            raise OptionError("--name must be a word without / or :.")

    @property
    def host_names(self) -> list[str]:
        """Those that a request may carry. None means any."""
        return [*_LOOPBACK, *filter(None, [self.allow_host])] if self.host in _LOOPBACK or self.allow_host else []
