"""The options of a training run that say nothing about the model."""

from typing import Any, override

from keras_nlp_basics.config.options import Config, config_class, option


@config_class
class RunConfig(Config):
    """What a run is checked against, where its model goes, and what it shows."""

    kind = "a run"

    valid: Any = option(None, "held-out data (default: a little of the training data, where it is needed)")
    out: str | None = option(None, "the model's folder (default: none, so the model lasts until it is saved)")
    overwrite: bool = option(False, "replace the model in --out, once the new one is whole")
    resume: bool = option(False, "go on from the checkpoint of a stopped run")
    export: bool | None = option(None, "write a SavedModel in --out (default: if Keras trains the model)")
    callbacks: Any = option(None, "a list of Keras callbacks")
    verbose: bool = option(True, "show a progress bar; notes go to the logger keras_nlp_basics either way")

    @override
    def __post_init__(self) -> None:
        """Leave the values as they were given: some are objects, and Keras's users write `verbose=0`."""
