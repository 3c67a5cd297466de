"""Saving a run so that it can go on exactly where it stopped."""

import dataclasses
import io
import json
import logging
import zipfile
from pathlib import Path

import numpy as np

from keras_nlp_basics.config.options import flag
from keras_nlp_basics.errors import DataError, OptionError
from keras_nlp_basics.storage.atomic import write_durably
from keras_nlp_basics.training.job import Job, Standing

log = logging.getLogger(__name__)


def _identity(job: Job) -> dict[str, object]:
    options = dataclasses.asdict(job.step.config) | {"checkpoint_seconds": None}
    return json.loads(json.dumps({"model": job.step.config.kind, "data": job.checksum, **options}))


def save_checkpoint(path: Path, job: Job, standing: Standing) -> None:
    notes = vars(standing) | {"best_weights": len(standing.best_weights), "identity": _identity(job)}
    with write_durably(path) as file:
        np.savez(file, *standing.best_weights, *job.step.snapshot(), notes=json.dumps(notes))


def restore_checkpoint(path: Path | None, job: Job) -> Standing:
    """Only the chief has a path. It sends the file to the other workers, who need share no disk with it."""
    content = path.read_bytes() if path and path.exists() else b""
    content = job.devices.from_chief(np.frombuffer(content, np.uint8)).tobytes()
    if not content:
        log.info("there is no checkpoint, so training starts from the beginning")
        return Standing()
    try:
        with np.load(io.BytesIO(content)) as file:
            notes, arrays = json.loads(str(file["notes"])), [file[f"arr_{k}"] for k in range(len(file) - 1)]
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile):
        raise DataError(f"{path} is damaged. Leave out --resume to start again.") from None
    before, now = notes.pop("identity"), _identity(job)
    for name in (name for name in now if before.get(name) != now[name]):
        had = f"other {name}" if name in ("model", "data") else f"{flag(name)} {before.get(name)}, not {now[name]}"
        raise OptionError(f"the stopped run had {had}. Repeat its command, or leave out --resume to start again.")
    best = notes.pop("best_weights")
    job.step.restore(arrays[best:])
    log.info("going on from step %s, in epoch %s", f"{notes['steps']:,}", len(notes["epochs"]) + 1)
    return Standing(**notes, best_weights=arrays[:best])
