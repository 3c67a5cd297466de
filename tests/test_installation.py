import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_main_job_runs_from_a_wheel_in_an_empty_folder(tmp_path):
    source, site, empty = tmp_path / "source", tmp_path / "site", tmp_path / "empty"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "saved_models", "build", "*.egg-info", "__pycache__")
    )
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, source], check=True)
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"bin", "keras_nlp_basics"}
    # A file in place of the cache folder stands for a read-only install, even to root.
    shutil.rmtree(site / "keras_nlp_basics/kernels/__pycache__", ignore_errors=True)
    (site / "keras_nlp_basics/kernels/__pycache__").touch()
    empty.mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    environment |= {"PYTHONPATH": str(site), "XDG_CACHE_HOME": os.devnull, "MPLCONFIGDIR": str(tmp_path)}
    command = [sys.executable, "-m", "keras_nlp_basics.train"]
    result = subprocess.run(command, cwd=empty, env=environment, capture_output=True, text=True, check=True)
    neighbours = dict(line.strip().split(": ") for line in result.stdout.splitlines()[:-1])
    expected = {"sister": "brother", "ship": "vessel", "monday": "thursday", "three": "two", "said": "replied"}
    assert sum(near in neighbours[word] for word, near in expected.items()) >= 3  # Threads make each run differ.
    assert (site / "keras_nlp_basics/server/page.html").exists()
    ours = re.compile(r"working in|training on|epoch|.* words, with a vocabulary")
    assert not [line for line in result.stderr.splitlines() if not ours.match(line)]


def test_the_samples_are_small_and_credited():
    assert sum(path.stat().st_size for path in (ROOT / "datasets").rglob("*")) < 6_000_000
    credits = (ROOT / "datasets/README.md").read_text("utf-8")
    assert all(f"`sample:{path.name}`" in credits for path in (ROOT / "datasets").iterdir() if path.is_dir())
