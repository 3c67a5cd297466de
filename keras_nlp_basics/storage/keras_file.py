"""A `.keras` file names the classes that are to be built, and some of Keras's own read files or run code."""

import json
import zipfile
from pathlib import Path
from typing import Any

_KERAS_CLASSES = {
    *("Functional", "InputLayer", "Dense", "Dropout", "Identity", "Concatenate", "DTypePolicy"),
    *("Zeros", "RandomNormal", "RandomUniform", "GlorotNormal", "GlorotUniform"),
    *("Cast", "GreaterEqual", "Max", "Sum"),
}
_PLAIN = "__keras_tensor__", "__tuple__"
_LARGEST_CONFIG = 1 << 29


def check_keras_file(path: Path) -> None:
    """Raise ValueError unless the model is built of nothing but what this package's models are."""
    with zipfile.ZipFile(path) as archive:
        if archive.getinfo("config.json").file_size > _LARGEST_CONFIG:
            raise ValueError("its description is too large")
        config = json.loads(archive.read("config.json"))
    config.pop("compile_config", None)  # It is never built.
    _check(config)


def _check(part: Any) -> None:
    if isinstance(part, dict) and "class_name" in part and part["class_name"] not in _PLAIN:
        name, module, registered = part["class_name"], str(part.get("module")), part.get("registered_name")
        own = module.startswith("keras_nlp_basics.layers.") and registered == f"keras_nlp_basics>{name}"
        stock = name in _KERAS_CLASSES and module.partition(".")[0] == "keras" and registered in (None, name)
        if not (own or stock):
            raise ValueError(f"it asks for {name!r:.60}, which no model of this package holds")
    for inner in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        if isinstance(inner, dict | list):
            _check(inner)
