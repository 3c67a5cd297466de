"""Generates `config/keywords.py`, from which editors and type checkers learn each function's options."""

import subprocess
import sys
from pathlib import Path
from typing import Any

from keras_nlp_basics.config import CLASSIFIERS, LANGUAGE_MODELS, MODELS, NETWORKS, WORD_VECTORS, LogisticConfig
from keras_nlp_basics.config.options import Config, Option
from keras_nlp_basics.config.reading import LabelledReadingConfig, ReadingConfig
from keras_nlp_basics.config.run import RunConfig
from keras_nlp_basics.config.serving import ServingConfig
from keras_nlp_basics.config.signatures import options_by_name
from keras_nlp_basics.config.tasks import CorrectionConfig, FilterConfig, GenerationConfig, RerankConfig

PATH = Path(__file__).parent.parent / "keras_nlp_basics/config/keywords.py"

# Each typed dict, with the configs whose options it holds.
MODEL_SETS: dict[str, list[type[Config]]] = {
    "WordVectorOptions": list(WORD_VECTORS.values()),
    "LanguageModelOptions": list(LANGUAGE_MODELS.values()),
    "LogisticOptions": [LogisticConfig],
    "ClassifierOptions": list(CLASSIFIERS.values()),
    "NetworkOptions": list(NETWORKS.values()),
    "ModelOptions": list(MODELS.values()),
}
OPTION_SETS: dict[str, list[type[Config]]] = {
    **MODEL_SETS,
    "RunOptions": [RunConfig],
    "ReadingOptions": [ReadingConfig],
    "FilterAndReadingOptions": [FilterConfig, ReadingConfig],
    "LabelledReadingOptions": [LabelledReadingConfig],
    "GenerationOptions": [GenerationConfig],
    "FilterOptions": [FilterConfig],
    "RerankOptions": [RerankConfig],
    "CorrectionOptions": [CorrectionConfig],
    "ServingOptions": [ServingConfig],
}
# A trainer takes the options of its models, and those of the run.
TRAINING_SETS = {
    "WordVectorTraining": "WordVectorOptions",
    "LanguageModelTraining": "LanguageModelOptions",
    "ClassifierTraining": "ClassifierOptions",
    "Training": "ModelOptions",
}
# What Python may pass where the command line has only a name.
ALSO_ACCEPTED = {
    "class_weights": "dict[Any, float]",
    "encoder": "PathLike[str] | Layer",
    "optimizer": "Optimizer",
    "out": "PathLike[str]",
    "vectors": "PathLike[str] | WordVectors",
    "vocabulary": "PathLike[str]",
}
HEADER = '''"""The options of each public function, for editors and type checkers. `make generated` writes this file."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypedDict

if TYPE_CHECKING:
    from keras.layers import Layer
    from keras.optimizers import Optimizer

    from keras_nlp_basics.inference.word_vectors import WordVectors
'''


def render() -> str:
    """Return the text of the file."""
    fields = {name: fields_of(configs) for name, configs in OPTION_SETS.items()}
    shared = [field for field in fields["ModelOptions"] if all(field in fields[name] for name in MODEL_SETS)]
    parts = [HEADER, typed_dict("SharedOptions", "TypedDict", "every model", shared)]
    bases = {"SharedOptions": shared}
    for name, configs in OPTION_SETS.items():
        kinds = ", ".join(config.kind for config in configs)
        if name in MODEL_SETS:
            fitting = [base for base, inherited in bases.items() if set(inherited) <= set(fields[name])]
            base = max(fitting, key=lambda base: len(bases[base]))
            parts.append(typed_dict(name, base, kinds, [field for field in fields[name] if field not in bases[base]]))
            bases[name] = fields[name]
        else:
            parts.append(typed_dict(name, "TypedDict", kinds, fields[name]))
    for name, base in TRAINING_SETS.items():
        parts.append(typed_dict(name, f"{base}, RunOptions", "a trainer", []))
    ruff = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(PATH)]
    return subprocess.run(ruff, input="\n\n".join(parts), capture_output=True, text=True, check=True).stdout


def fields_of(configs: list[type[Config]]) -> list[str]:
    """Return each option of some configs, with its type."""
    return [f"{name}: {annotation(list(by_kind.values()))}" for name, by_kind in options_by_name(configs).items()]


def typed_dict(name: str, bases: str, owner: str, fields: list[str]) -> str:
    """Return the source of a class."""
    body = [f'"""The options of {owner}."""', "", *fields]
    return f"class {name}({bases}, total=False):\n" + "".join(f"    {line}\n" for line in body)


def annotation(declarations: list[Option]) -> str:
    """Return the type that any of an option's declarations accepts."""
    name = declarations[0].name
    if declarations[0].type is Any:
        return "Any"
    types = []
    choices = dict.fromkeys(f'"{choice}"' for each in declarations for choice in each.choices)
    if choices:
        types.append(f"Literal[{', '.join(choices)}]")
    for each in declarations:
        if not each.choices:
            types.append(each.type.__name__)
        if each.several or name.endswith("_column"):
            types.append(f"Sequence[{each.type.__name__}]")
    if name in ALSO_ACCEPTED:
        types.append(ALSO_ACCEPTED[name])
    if any(each.default is None for each in declarations):
        types.append("None")
    return " | ".join(dict.fromkeys(types))


if __name__ == "__main__":
    PATH.write_text(render(), "utf-8")
