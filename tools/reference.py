"""Generates `docs/reference.md` from the signatures and docstrings of the public names."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from keywords import OPTION_SETS, TRAINING_SETS

import keras_nlp_basics as knb
from keras_nlp_basics.config.signatures import describe, options_by_name
from keras_nlp_basics.inference.model import Model
from keras_nlp_basics.inference.word_by_word import State

PATH = Path(__file__).parent.parent / "docs/reference.md"
HEADER = """# Reference

Every public name, as `help()` shows it. `make generated` writes this page from the docstrings."""
RETURNED = Model, State  # Users hold these without importing them.
PICKED_FROM_FAMILIES = "LogisticOptions", "NetworkOptions", "ModelOptions"
MODULES = "layers", "pipelines", "models", "plots", "scikit_learn"
SECTION = re.compile(r"^([A-Z][a-z]+(?: [a-z]+)?):\n(?= )", re.MULTILINE)
LISTS = "Args", "Attributes", "Call arguments", "Raises"
ENTRY = re.compile(r"^(\S+): (.*(?:\n +.*)*)", re.MULTILINE)
DOCTEST = re.compile(r"^>>>.*(?:\n.+)*", re.MULTILINE)
LAYER_METHODS = "build", "call", "compute_mask", "compute_output_shape", "from_config", "get_config"


def render() -> str:
    """Return the text of the page."""
    top = [getattr(knb, name) for name in knb.__all__]
    classes = [each for each in top if inspect.isclass(each)] + list(RETURNED)
    parts = [HEADER, "## Functions"]
    for function in filter(inspect.isfunction, top):
        parts += entry(definition_of(function), function.__name__, "###")
    parts.append("## Classes")
    for each in classes:
        parts += class_entry(each, described=classes)
    for name in MODULES:
        parts += module_entry(name, getattr(knb, name))
    parts.append("## Options")
    for name, configs in OPTION_SETS.items():
        parts += options_entry(name, configs)
    return "\n\n".join(parts) + "\n"


def definition_of(thing: Any) -> Any:
    """Return a function's or a class's syntax tree, in which annotations read as they were written."""
    return ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]


def module_entry(name: str, module: ModuleType) -> Iterator[str]:
    """Describe a module's public functions and classes."""
    own = [key for key, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__]
    members = [getattr(module, key) for key in getattr(module, "__all__", own) if not key.startswith("_")]
    yield f"## knb.{name}"
    yield markdown(inspect.getdoc(module))
    for member in members:
        if inspect.isclass(member):
            yield from class_entry(member, described=members)
        else:
            yield from entry(definition_of(member), member.__name__, "###")


def class_entry(cls: type, described: list[Any]) -> Iterator[str]:
    """Describe a class and its methods, leaving those of a base that is described itself."""
    yield from entry(definition_of(cls), cls.__name__, "###")
    seen = set(LAYER_METHODS)
    for owner in cls.__mro__:
        if not owner.__module__.startswith(knb.__name__) or (owner is not cls and owner in described):
            break
        for member in definition_of(owner).body:
            is_public = isinstance(member, ast.FunctionDef) and not member.name.startswith("_")
            if is_public and ast.get_docstring(member) and member.name not in seen:
                seen.add(member.name)
                yield from entry(member, f"{cls.__name__}.{member.name}", "####")


def entry(definition: Any, title: str, level: str) -> Iterator[str]:
    """Describe one function, method or class."""
    yield f"{level} {title}"
    call = signature(definition)
    if call:
        yield f"`{call}`"
    yield markdown(ast.get_docstring(definition))
    for name in re.findall(r"Unpack\[(\w+)\]", call):
        sets = [TRAINING_SETS[name], "RunOptions"] if name in TRAINING_SETS else [name]
        yield "See " + " and ".join(f"[{each}](#{each.lower()})" for each in sets) + "."


def signature(definition: Any) -> str:
    """Spell out how a function or a class is called, or a property's type."""
    if isinstance(definition, ast.ClassDef):
        constructors = [member for member in definition.body if getattr(member, "name", "") == "__init__"]
        return f"{definition.name}({parameters(constructors[0])})" if constructors else ""
    result = ast.unparse(definition.returns)
    if any("property" in ast.unparse(decorator) for decorator in definition.decorator_list):
        return f"{definition.name}: {result}"
    return f"{definition.name}({parameters(definition)}) -> {result}"


def parameters(definition: ast.FunctionDef) -> str:
    """Spell out a function's parameters, without `self` or `cls`."""
    spelt = ast.unparse(definition.args).replace("=", " = ")
    return re.sub(r"^(self|cls)(, |$)", "", spelt)


def markdown(docstring: str) -> str:
    """Turn a docstring in Keras's form into Markdown."""
    summary, *sections = SECTION.split(docstring)
    parts = [summary.strip()]
    for title, indented in zip(sections[::2], sections[1::2], strict=True):
        body, _, rest = re.sub(r"\n\n(?=\S)", "\0", indented, count=1).partition("\0")
        body = textwrap.dedent(body).strip()
        if title in LISTS:
            body = ENTRY.sub(lambda found: f"- `{found[1]}`: {' '.join(found[2].split())}", body)
        if title.startswith("Example"):
            parts.append(body)
        else:
            parts.append(f"**{title}**" + ("\n\n" if title in LISTS else " ") + body)
        parts.append(rest.strip())
    return DOCTEST.sub(lambda found: f"```pycon\n{found[0]}\n```", "\n\n".join(filter(None, parts)))


def options_entry(name: str, configs: list[Any]) -> Iterator[str]:
    """List a set of options, unless the families of models have listed them."""
    yield f"### {name}"
    if name in PICKED_FROM_FAMILIES:
        yield f"Those that the other sets list for {', '.join(config.kind for config in configs)}."
    else:
        options = options_by_name(configs).items()
        yield "\n".join(f"- `{keyword}`: {describe(by_kind, len(configs))}" for keyword, by_kind in options)


if __name__ == "__main__":
    PATH.write_text(render(), "utf-8")
