"""Options from a file: TOML, JSON, or the manifest of the run to repeat."""

import json
import tomllib
from pathlib import Path
from typing import Any

from keras_nlp_basics.config.options import Config
from keras_nlp_basics.errors import DataError, OptionError


def read_options(path: str, config: type[Config]) -> dict[str, Any]:
    """Keys are flags, with dashes or underscores; and perhaps `data` and `valid`."""
    file = Path(path, "manifest.json") if Path(path).is_dir() else Path(path)
    try:
        text = file.read_text("utf-8-sig")
        options = json.loads(text) if file.suffix == ".json" else tomllib.loads(text)
        if "made_by" in options:
            options = _from_manifest(options, config)
        options = {name.replace("-", "_"): value for name, value in options.items()}
    except (ValueError, RecursionError, AttributeError, KeyError, TypeError) as error:
        raise DataError(f"{file} is not a table of options in TOML or JSON: {str(error).rstrip('.')}.") from None
    if (kind := options.pop("model", config.kind)) != config.kind:
        raise OptionError(f"{file} is for {kind}, not {config.kind}.")
    for name in "data", "valid":
        names = [options[name]] if isinstance(options.get(name), str) else options.get(name) or []
        if not isinstance(names, list) or not all(isinstance(each, str) for each in names):
            raise DataError(f"{name} in {file} must be a file's name, or a list of them.")
        options[name] = names
    return options


def _from_manifest(manifest: dict[str, Any], config: type[Config]) -> dict[str, Any]:
    """A manifest lists every option, even those that had no effect and would be refused."""
    if manifest["kind"] != config.kind:
        return {"model": manifest["kind"]}
    defaults = {option.name: option.default for option in config.options()}
    used = config(**manifest["options"])
    unused = used.unused_options()
    changed = {name: value for name, value in vars(used).items() if value != defaults[name] and name not in unused}
    return changed | manifest.get("sources", {})
