"""The cores and the memory that this process may really use. In a container, that is less than the machine has."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
_ASSUMED_MEMORY = 8 << 30  # where the system does not say
_FEWEST_OP_THREADS = 2  # Replicas wait for each other, so they cannot take turns on one.


def available_cores() -> int:
    """Count the cores that threads can keep busy.

    Returns:
        The cores that the process may run on, or its CPU quota rounded up if that is less.
    """
    return min([os.process_cpu_count() or 1, *_cpu_quotas()])


def hold_tensorflow_to_quota() -> None:
    """Size TensorFlow's thread pools to a CPU quota, which it does not read. Any size that the user has set stands.

    This works until TensorFlow first runs.
    """
    if _cpu_quotas():
        cores = available_cores()
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(cores))
        os.environ.setdefault("TF_NUM_INTEROP_THREADS", str(max(cores, _FEWEST_OP_THREADS)))


def available_memory() -> int:
    """Find the most memory that the process can have.

    Returns:
        The bytes in the machine, or the limit of its container if that is less.
    """
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else _ASSUMED_MEMORY
    limits = [physical]
    for group in _control_groups("memory"):
        limits += _numbers(group / "memory.max") or _numbers(group / "memory.limit_in_bytes")
    return min(limits)


@cache
def _cpu_quotas() -> list[int]:
    quotas = []
    for group in _control_groups("cpu"):
        version_1 = _numbers(group / "cpu.cfs_quota_us") + _numbers(group / "cpu.cfs_period_us")
        quota_and_period = _numbers(group / "cpu.max") or version_1
        if len(quota_and_period) == 2:
            quota, period = quota_and_period
            quotas.append(math.ceil(quota / period))
    return quotas


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of the process's Linux control group and of those above it, each of which can set a limit."""
    for line in _text(_MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        # Version 2 has one tree for all controllers, and names none. Version 1 has a tree for each.
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            yield from (_CGROUPS / controllers / each for each in (group, *group.parents))


def _numbers(path: Path) -> list[int]:
    """Where there is no limit, a file holds `max` or -1, and those are left out."""
    return [int(word) for word in _text(path).split() if word.isdecimal()]


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text("utf-8", "surrogateescape")
    return ""
