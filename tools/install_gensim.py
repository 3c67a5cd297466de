"""Install gensim, which the tests and the benchmarks compare with.

It has no wheel for Python 3.14, and the C files in its source package are too old to compile there. Without those
files, its own build makes new ones from their Cython sources. That needs a C++ compiler.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

VERSION = "4.4.0"


def pip(*arguments: str | Path) -> None:
    """Run this Python's pip."""
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


def install(folder: Path) -> None:
    """Fetch the source package into a folder, and install it from there."""
    pip("download", "--no-deps", "--no-binary=gensim", "--dest", folder, f"gensim=={VERSION}")
    shutil.unpack_archive(folder / f"gensim-{VERSION}.tar.gz", folder)
    source = folder / f"gensim-{VERSION}"
    for generated in [*source.rglob("*.c"), *source.rglob("*.cpp")]:
        generated.unlink()
    # The package lacks this one source. gensim imports the module, but only its edit distances use it.
    (source / "gensim/similarities/fastss.pyx").write_text("FastSS = editdist = None\n", "utf-8")
    pip("install", source)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        install(Path(folder))
