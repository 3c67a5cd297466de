"""This process's place among the workers that `TF_CONFIG` lists."""

import json
import os

from keras_nlp_basics.config import KerasConfig
from keras_nlp_basics.errors import OptionError


def is_chief(config: object) -> bool:
    if not isinstance(config, KerasConfig) or config.distribute != "multi-worker":
        return True
    try:
        setting = json.loads(os.environ["TF_CONFIG"])
        role, index = setting["task"]["type"], setting["task"]["index"]
        if role not in ("chief", "worker") or not 0 <= index < len(setting["cluster"][role]):
            raise ValueError(role)
    except (KeyError, ValueError, TypeError):
        example = '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}'
        raise OptionError(f"--distribute multi-worker needs a TF_CONFIG such as {example}.") from None
    return index == 0 and (role == "chief" or "chief" not in setting["cluster"])
