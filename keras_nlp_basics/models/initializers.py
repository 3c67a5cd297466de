"""How weights start."""

from typing import Any

from keras import initializers

from keras_nlp_basics.config import KerasConfig

_NAMED = {
    "normal": initializers.RandomNormal,
    "uniform": initializers.RandomUniform,
    "xavier-normal": initializers.GlorotNormal,
    "xavier-uniform": initializers.GlorotUniform,
}


def initializer(config: KerasConfig, layer: int = 0, usual: Any = "xavier-uniform") -> Any:
    """The one that the config names, or else the usual one: a name, a uniform range's half-width, or 0."""
    chosen, seed = config.initializer or usual, config.seed + layer
    if isinstance(chosen, str):
        return _NAMED[chosen](seed=seed)
    return initializers.RandomUniform(-chosen, chosen, seed=seed) if chosen else initializers.Zeros()
