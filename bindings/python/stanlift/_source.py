"""Gathers a program's text and that of its includes, so that a model needs no file afterwards."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from ._core import call
from ._errors import ArgumentError
from ._values import PathLike, plain, read_text

_TOO_LONG = 1 << 26
"""So many bytes are past the limit on a program in any encoding, so no more need be read."""


class Source(TypedDict):
    code: str
    name: str
    includes: dict[str, str]


def gather(
    code: str | None,
    file: PathLike | None,
    includes: Mapping[str, str] | None,
    include_paths: Sequence[PathLike] | PathLike,
) -> Source:
    folders = [include_paths] if isinstance(include_paths, str | os.PathLike) else list(include_paths)
    if file is not None and code is None:
        source = Source(code=read_text(file, _TOO_LONG), name=Path(file).name, includes=plain(includes or {}))
        folders.append(Path(file).parent)
    elif file is None and isinstance(code, str) and not _names_a_file(code):
        source = Source(code=str(code), name="model.stan", includes=plain(includes or {}))
    else:
        raise ArgumentError("give either the text of a program as `code`, or its path as `file`")

    while "#include" in source["code"] and (missing := call("missing_include", progress=None, **source)):
        found = _find(missing, folders)
        if found is None:
            break  # Checking the program gives the error, with its line.
        source["includes"][missing] = read_text(found, _TOO_LONG)
    return source


def _find(name: str, folders: list[PathLike]) -> Path | None:
    """A program may come from anyone, so neither `..` nor an absolute path takes it out of the caller's folders."""
    roots = [Path(os.path.abspath(folder)) for folder in folders]
    paths = (Path(os.path.normpath(root / name)) for root in roots)
    return next((path for path in paths if any(map(path.is_relative_to, roots)) and os.path.isfile(path)), None)


def _names_a_file(code: str) -> bool:
    return code.endswith(".stan") and "\n" not in code and "#include" not in code
