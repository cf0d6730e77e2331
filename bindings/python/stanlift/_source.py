"""Gathers a program's text and that of its includes, so that a model needs no file afterwards."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from ._core import call
from ._errors import ArgumentError
from ._values import PathLike, plain, read_text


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
        source = Source(code=read_text(file), name=Path(file).name, includes=plain(includes or {}))
        folders.append(Path(file).parent)
    elif file is None and isinstance(code, str) and not _names_a_file(code):
        source = Source(code=str(code), name="model.stan", includes=plain(includes or {}))
    else:
        raise ArgumentError("give either the text of a program as `code`, or its path as `file`")

    while "#include" in source["code"] and (missing := call("missing_include", progress=None, **source)):
        found = next(filter(Path.is_file, (Path(folder, missing) for folder in folders)), None)
        if found is None:
            break  # Checking the program gives the error, with its line.
        source["includes"][missing] = read_text(found)
    return source


def _names_a_file(code: str) -> bool:
    return code.endswith(".stan") and "\n" not in code and "#include" not in code
