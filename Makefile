PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# The peers are compiled with these. Some Pythons would pass on -O2, which slows fastText and so flatters us.
export CFLAGS := -O3 -DNDEBUG
export CXXFLAGS := $(CFLAGS)

.PHONY: train test benchmarks generated

train: .venv/installed
	$(BIN)/python -m keras_nlp_basics.train $(ARGS)

test: .venv/installed-dev .venv/peer-gensim
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m compileall -q keras_nlp_basics  # The tests start many commands.
	$(BIN)/pytest -q -n 2 --dist loadfile

benchmarks: .venv/installed .venv/peer-gensim .venv/peer-kenlm
	$(BIN)/python -m pip install --quiet --editable '.[benchmarks]'
	$(BIN)/python -m pip install --quiet --no-deps pyctcdecode pygtrie  # It asks for NumPy 1, and runs on 2.
	$(BIN)/python -m compileall -q keras_nlp_basics
	$(BIN)/python benchmarks/run.py $(ARGS)

generated: .venv/installed-dev
	$(BIN)/python tools/keywords.py
	$(BIN)/python tools/reference.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt setup.py | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: requirements.txt setup.py | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed

.venv/peer-%: tools/install_peer.py | .venv/installed
	$(BIN)/python tools/install_peer.py $*
	touch $@
