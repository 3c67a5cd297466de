"""Where a run computes: one CPU or GPU, several devices, or several machines."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_nlp_basics.config import KerasConfig
from keras_nlp_basics.errors import OptionError, TrainingError
from keras_nlp_basics.training.cluster import is_chief

log = logging.getLogger(__name__)
_PATIENCE_SECONDS = 600  # With a worker that neither answers nor is known to have died.
_LOST_WORKER = tf.errors.UnavailableError, tf.errors.DeadlineExceededError, tf.errors.AbortedError


@cache
def _strategy(workers: bool, on_gpu: bool, replicas: int | None) -> tf.distribute.Strategy:
    """A process can join its cluster only once."""
    if workers:
        if not on_gpu:
            tf.config.set_visible_devices([], "GPU")
        options = tf.distribute.experimental.CommunicationOptions(timeout_seconds=_PATIENCE_SECONDS)
        log.info("waiting for the other workers")
        return tf.distribute.MultiWorkerMirroredStrategy(communication_options=options)
    if not on_gpu:
        parts = [tf.config.LogicalDeviceConfiguration()] * (replicas or 2)
        tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], parts)
    found = tf.config.list_logical_devices("GPU" if on_gpu else "CPU")
    if len(found) < (replicas or 0):
        raise OptionError(f"--replicas is {replicas}, but TensorFlow sees {len(found)} GPUs.")
    return tf.distribute.MirroredStrategy(found[:replicas])


class Devices:
    """It must be made before TensorFlow runs anything, which fixes its threads and devices for the process."""

    def __init__(self, config: KerasConfig) -> None:
        if (backend := keras.backend.backend()) != "tensorflow":
            raise TrainingError(f"Keras is on {backend}. Set KERAS_BACKEND=tensorflow before importing it.")
        if config.threads:
            with suppress(RuntimeError):
                tf.config.threading.set_intra_op_parallelism_threads(config.threads)
                # Replicas wait for each other, so they cannot take turns on one thread.
                tf.config.threading.set_inter_op_parallelism_threads(0 if config.distribute else config.threads)
        gpus = tf.config.list_physical_devices("GPU")
        if config.device == "gpu" and not gpus:
            raise OptionError("TensorFlow sees no GPU. Install keras-nlp-basics[gpu], or leave out --device.")
        self.on_gpu = bool(gpus) and config.device != "cpu" and not config.fused
        self.is_chief, self._workers = is_chief(config), config.distribute == "multi-worker"
        try:
            self._strategy = _strategy(self._workers, self.on_gpu, config.replicas) if config.distribute else None
        except RuntimeError as error:
            raise TrainingError(f"--distribute must be set up before TensorFlow is used: {error}") from None
        self.replicas: int = self._strategy.num_replicas_in_sync if self._strategy else 1
        self.compiles = self.on_gpu and not self._strategy
        where = "GPU" if self.on_gpu else "CPU"
        log.info("training on %s", f"{self.replicas} {where} replicas" if self._strategy else f"the {where}")

    @contextmanager
    def scope(self) -> Iterator[None]:
        try:
            with self._strategy.scope() if self._strategy else tf.device(None if self.on_gpu else "/CPU:0"):
                yield
        except tf.errors.OpError as error:
            if self._workers and (isinstance(error, _LOST_WORKER) or "ollective" in error.message):
                raise TrainingError("another worker stopped. Start them all again, with --resume.") from None
            if isinstance(error, tf.errors.ResourceExhaustedError) and "OOM" in error.message:
                raise MemoryError("Lower --batch-size or --dim, or limit the vocabulary.") from None
            raise

    def for_replicas(self, make: Callable[[int], Any]) -> Any:
        """A value for each replica of this process, from its number among all."""
        if not self._strategy:
            return make(0)
        return self._strategy.experimental_distribute_values_from_function(
            lambda place: make(place.replica_id_in_sync_group)
        )

    def from_chief(self, numbers: np.ndarray) -> np.ndarray:
        """The chief's numbers, on every worker. All must call this together."""
        if not self._workers:
            return numbers
        content = numbers.tobytes() if self.is_chief else b""
        spare = -len(content) % 4  # Collectives move no single bytes.
        words = np.frombuffer(np.int32(spare).tobytes() + content + bytes(spare) if self.is_chief else b"", np.int32)
        found = self._gather(words).numpy()
        return np.frombuffer(found.tobytes()[4 : found.nbytes - found[0]], numbers.dtype)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)], autograph=False)
    def _gather(self, words: tf.Tensor) -> tf.Tensor:
        assert self._strategy
        return self._strategy.gather(self.for_replicas(lambda replica: words[:0] if replica else words), axis=0)
