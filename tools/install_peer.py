"""Install `gensim` or `kenlm`, which the tests and the benchmarks compare with.

Neither has a wheel for Python 3.14, and the C files in their source packages are too old to compile there. So those
files are made again from their Cython sources. That needs a C++ compiler.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def run(module: str, *arguments: str | Path) -> None:
    """Run a module with this Python."""
    subprocess.run([sys.executable, "-m", module, *arguments], check=True)


def renew_gensim(source: Path) -> None:
    """Delete gensim's C files, so that its own build makes them again."""
    for generated in [*source.rglob("*.c"), *source.rglob("*.cpp")]:
        generated.unlink()
    # The package lacks this one source. gensim imports the module, but only its edit distances use it.
    (source / "gensim/similarities/fastss.pyx").write_text("FastSS = editdist = None\n", "utf-8")
    with open(source / "setup.cfg", "a", encoding="utf-8") as settings:
        settings.write(f"\n[build_ext]\nparallel = {os.process_cpu_count()}\n")


def renew_kenlm(source: Path) -> None:
    """Translate KenLM's Python module again, which its build never does."""
    run("pip", "install", "--quiet", "cython")
    run("cython", "--cplus", source / "python/kenlm.pyx")


PEERS = {"gensim": ("4.4.0", renew_gensim), "kenlm": ("0.3.0", renew_kenlm)}


def install(name: str, folder: Path) -> None:
    """Fetch a peer's source package into a folder, and install it from there."""
    version, renew = PEERS[name]
    run("pip", "download", "--quiet", "--no-deps", f"--no-binary={name}", "--dest", folder, f"{name}=={version}")
    shutil.unpack_archive(folder / f"{name}-{version}.tar.gz", folder)
    source = folder / f"{name}-{version}"
    renew(source)
    run("pip", "install", "--quiet", source)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    with tempfile.TemporaryDirectory() as folder:
        install(parser.parse_args().peer, Path(folder))
