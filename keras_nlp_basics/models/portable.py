"""Making a network with a user's own layers fit to be opened anywhere, without running their code."""

import warnings

import keras

from keras_nlp_basics.errors import OptionError
from keras_nlp_basics.layers import TracedLayer
from keras_nlp_basics.storage.keras_file import foreign_classes


def portable(network: keras.Model) -> keras.Model:
    """Replace each layer that `check_keras_file` would refuse by a `TracedLayer`.

    Args:
        network: A functional model.

    Returns:
        A model with the same outputs, which shares the other layers.

    Raises:
        OptionError: If a layer does more than compute.
    """
    with warnings.catch_warnings(action="ignore"):  # Keras warns of each lambda that it describes.
        foreign = [layer for layer in network.layers if _is_foreign(layer)]
    if not foreign:
        return network

    def call(layer: keras.layers.Layer, *args: keras.KerasTensor, **kwargs: object) -> keras.KerasTensor:
        if layer in foreign:
            return _traced(layer, args[0])
        return layer(*args, **kwargs)

    return keras.models.clone_model(network, clone_function=lambda layer: layer, call_function=call)


def _is_foreign(layer: keras.layers.Layer) -> bool:
    try:
        return bool(foreign_classes(keras.saving.serialize_keras_object(layer)))
    except NotImplementedError, TypeError:  # It has no `get_config`, or something in that has none.
        return True


def _traced(layer: keras.layers.Layer, inputs: keras.KerasTensor) -> keras.KerasTensor:
    try:
        return TracedLayer.from_layer(layer, inputs.shape)(inputs)
    except ValueError as error:
        raise OptionError(
            f"the layer {layer.name} could not be saved: {error}. Build it of keras.ops and Keras weights."
        ) from error
