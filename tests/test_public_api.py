"""What help(), an editor and a type checker show of the package."""

import ast
import inspect
import re
from pathlib import Path
from typing import Unpack, get_args, get_origin

import keywords
import mypy.api
import pytest
import reference

import keras_nlp_basics as knb

ROOT = Path(__file__).parent.parent
SOURCES = sorted((ROOT / "keras_nlp_basics").rglob("*.py"))
PROGRAM = """
import keras_nlp_basics as knb

vectors = knb.train_word_vectors("corpus.txt", "cbow", dim=50, out="words", loss="nce")
knb.train_classifier("a.csv", knb.config.MlpConfig(), vectors=vectors).predict(["tea"])
knb.LanguageModel.load("lm").perplexity("a.txt")
knb.train_word_vectors("corpus.txt", vector_size=50)  # wrong
knb.train_word_vectors("corpus.txt", dim="50")  # wrong
knb.train_language_model("corpus.txt", smoothing="witten-bell")  # wrong
knb.generate(knb.LanguageModel.load("lm"), temprature=2)  # wrong
knb.WordVectors.load("words").perplexity("a.txt")  # wrong
knb.trian_model  # wrong
"""


def public_callables():
    """Each public function, and each public method of a public class."""
    modules = knb.pipelines, knb.models
    things = [getattr(owner, name) for owner in (knb, *modules) for name in owner.__all__]
    for thing in things:
        members = inspect.getmembers(thing, inspect.isroutine) if inspect.isclass(thing) else [("", thing)]
        for name, member in members:
            is_ours = (getattr(member, "__module__", None) or "").startswith(knb.__name__)
            if is_ours and callable(member) and not name.startswith("_"):
                yield member


@pytest.mark.parametrize("tool", [keywords, reference], ids=lambda tool: tool.PATH.name)
def test_a_generated_file_is_current(tool):
    assert tool.PATH.read_text("utf-8") == tool.render(), "Run `make generated`."


def test_type_checkers_see_the_names_that_python_loads():
    tree = ast.parse(Path(knb.__file__).read_text("utf-8"))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and knb.__name__ in node.module]
    seen = {}
    exec(compile(ast.Module(imports, []), "", "exec"), {}, seen)
    assert seen == {name: getattr(knb, name) for name in dir(knb)}


def test_help_shows_every_option_that_a_type_checker_knows():
    checked = 0
    for function in public_callables():
        parameters = inspect.signature(function).parameters
        assert all(each.kind != each.VAR_KEYWORD for each in parameters.values()), function
        for annotation in function.__annotations__.values():
            if get_origin(annotation) is Unpack:
                for name in get_args(annotation)[0].__annotations__:
                    assert name in parameters, (function, name)
                    assert f" {name}: " in function.__doc__, (function, name)
                    checked += 1
    assert checked > 300


def test_a_type_checker_finds_wrong_options_and_only_those(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    (tmp_path / "program.py").write_text(PROGRAM)
    report, _, _ = mypy.api.run([str(tmp_path / "program.py")])
    wrong = {number for number, line in enumerate(PROGRAM.split("\n"), 1) if line.endswith("# wrong")}
    assert set(map(int, re.findall(r":(\d+): error", report))) == wrong, report


def undocumented(node, class_docstring=""):
    """What the docstrings below a module or a class leave out. Ruff checks only the sections that are there."""
    for child in node.body:
        name = getattr(child, "name", "_")
        if isinstance(child, ast.ClassDef) and not name.startswith("_"):
            yield from undocumented(child, ast.get_docstring(child) or "")
        elif isinstance(child, ast.FunctionDef) and (name == "__init__" or not name.startswith("_")):
            decorators = " ".join(map(ast.unparse, child.decorator_list))
            if not re.search("override|overload|setter|property", decorators):
                docstring = class_docstring if name == "__init__" else ast.get_docstring(child) or ""
                yield from (f"{name}: {gap}" for gap in gaps(child, docstring))


def gaps(function, docstring):
    for argument in ast.walk(function.args):
        is_given = isinstance(argument, ast.arg) and argument.arg not in ("self", "cls", "_")
        if is_given and f"{argument.arg}:" not in docstring:
            yield argument.arg
    returns = function.returns and ast.unparse(function.returns) not in ("None", "NoReturn", "Iterator[None]")
    if returns and not re.search("(Returns|Yields):", docstring):
        yield "Returns"


def test_every_public_docstring_explains_the_arguments_and_the_result():
    found = {str(path): list(undocumented(ast.parse(path.read_text("utf-8")))) for path in SOURCES}
    assert not {name: missing for name, missing in found.items() if missing}


def test_a_trainer_takes_a_config_and_keywords_override_it():
    config = knb.config.NgramConfig(order=2, smoothing="katz")
    options = knb.train_language_model(["tea for two"], config, order=4).origin.options
    assert (options["order"], options["smoothing"]) == (4, "katz")
    with pytest.raises(knb.OptionError, match="one of skipgram, cbow, or a config of one"):
        knb.train_word_vectors(["tea for two"], config)
