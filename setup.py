"""Packaging. The requirements are in requirements.txt."""

from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent
SAMPLES = "keras_nlp_basics.samples"
DEVELOPMENT = ["hypothesis", "import-linter", "mypy", "pytest", "pytest-xdist", "ruff"]
DEVELOPMENT += ["dask[distributed]", "openpyxl", "scikit-learn>=1.10", "selenium"]  # The tests use these.
DEVELOPMENT += ["ipykernel", "nbclient"]  # For the test in a notebook.
DEVELOPMENT += ["datatrove", "regex"]  # For an example. datatrove's filters import regex without declaring it.
# tools/install_peer.py builds two more: gensim and kenlm.
PEERS = ["fasttext", "psutil", "scikit-learn>=1.10", "starlette"]

setup(
    name="keras-nlp-basics",
    description="Classic neural NLP models, from raw text to a SavedModel",
    long_description=(HERE / "README.md").read_text("utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=3.14",
    install_requires=(HERE / "requirements.txt").read_text("utf-8"),
    extras_require={
        "gpu": ["tensorflow[and-cuda]"],
        "scikit-learn": ["scikit-learn>=1.10"],
        "dev": DEVELOPMENT,
        "benchmarks": PEERS,
    },
    # The samples go inside the package: a top-level `datasets` would shadow Hugging Face's.
    packages=[*find_packages(include=["keras_nlp_basics*"]), SAMPLES],
    package_dir={SAMPLES: "datasets"},
    package_data={
        "keras_nlp_basics": ["py.typed", "server/page.html", "storage/harmless_ops.txt"],
        SAMPLES: ["*.md", "*/*"],
    },
    entry_points={"console_scripts": ["knb = keras_nlp_basics.cli.main:main"]},
)
