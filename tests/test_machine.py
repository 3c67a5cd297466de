"""A container's limits, as Linux shows them in each version of its control groups."""

import os

import pytest

import keras_nlp_basics as knb
from keras_nlp_basics.config import machine

GIGABYTE = 1 << 30


@pytest.fixture
def container(tmp_path, monkeypatch):
    def lay_out(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
        machine._cpu_quotas.cache_clear()

    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    yield lay_out
    machine._cpu_quotas.cache_clear()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"cpu.max": "250000 100000", "memory.max": str(GIGABYTE)}),
        (
            "0::/pod/app",
            {
                "pod/cpu.max": "300000 100000",
                "pod/memory.max": str(GIGABYTE),
                "pod/app/cpu.max": "max 100000",
                "pod/app/memory.max": "max",
            },
        ),
        (
            "5:memory:/docker/a1\n3:cpu,cpuacct:/docker/a1",
            {
                "cpu,cpuacct/cpu.cfs_quota_us": "300000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": str(GIGABYTE),
            },
        ),
    ],
)
def test_the_defaults_obey_a_container(container, membership, files):
    container(membership, files)
    assert knb.config.NgramConfig().thread_count == 3
    assert machine.available_memory() == GIGABYTE
    assert knb.config.NgramConfig().sorting_memory <= GIGABYTE / 4


def test_without_limits_the_whole_machine_counts(container):
    files = {
        "cpu/cpu.cfs_quota_us": "-1",
        "cpu/cpu.cfs_period_us": "100000",
        "memory/memory.limit_in_bytes": str(2**63),
    }
    container("5:memory:/\n3:cpu:/", files)
    assert machine.available_cores() == 64
    assert machine.available_memory() == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.parametrize(
    ("quota", "given", "expected"), [("300000", None, "3"), ("300000", "7", "7"), ("max", None, None)]
)
def test_tensorflows_threads_obey_a_quota_unless_the_user_has_set_them(container, monkeypatch, quota, given, expected):
    container("0::/", {"cpu.max": f"{quota} 100000"})
    monkeypatch.setattr(os, "environ", {"TF_NUM_INTRAOP_THREADS": given} if given else {})
    machine.hold_tensorflow_to_quota()
    assert os.environ.get("TF_NUM_INTRAOP_THREADS") == expected
    assert os.environ.get("TF_NUM_INTEROP_THREADS") == (expected and "3")
