"""This process's place among the workers that `TF_CONFIG` lists."""

import json
import os

from keras_nlp_basics.config import KerasConfig
from keras_nlp_basics.errors import OptionError

_EXAMPLE = '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}'


def is_chief(config: object) -> bool:
    """Tell whether this process is the one that writes the model.

    Args:
        config: The model's options.

    Returns:
        True outside a cluster. Inside one, true for its `chief`, or for its first worker if it has none.

    Raises:
        OptionError: If `TF_CONFIG` does not give this process a place.
    """
    if not isinstance(config, KerasConfig) or config.distribute != "multi-worker":
        return True
    try:
        setting = json.loads(os.environ["TF_CONFIG"])
        role = setting["task"]["type"]
        index = setting["task"]["index"]
        has_place = role in ("chief", "worker") and 0 <= index < len(setting["cluster"][role])
    except KeyError, ValueError, TypeError:
        has_place = False
    if not has_place:
        raise OptionError(f"--distribute multi-worker needs a TF_CONFIG such as {_EXAMPLE}.")
    return index == 0 and (role == "chief" or "chief" not in setting["cluster"])
