"""Which files are read, where their outputs go, and the checks that nothing is lost."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from vision_text.core.errors import OutputError, UsageError
from vision_text.sinks.files import writing
from vision_text.sources.images import files_in
from vision_text.sources.ros import is_bag


def expanded(paths: Sequence[Path], wanted: Callable[[Path], bool], output: Path | None) -> list[Path]:
    """Folders become their files, each file once. An output folder inside an input folder is passed over.

    A folder with nothing wanted in it stays, and fails when it is read.
    """
    files: dict[Path, Path] = {}
    for path in paths:
        found = files_in(path, wanted) if os.path.isdir(path) and not is_bag(path) else []  # noqa: PTH112
        if output and output.resolve() != path.resolve() and output.resolve().is_relative_to(path.resolve()):
            found = [file for file in found if output.resolve() not in file.resolve().parents]
        for file in found or [path]:
            file = file.parent if file.suffix in (".mcap", ".db3") and is_bag(file.parent) and found else file
            files.setdefault(file.absolute(), file)
    return list(files.values())


def destinations(inputs: Sequence[Path], output: Path | None, suffixes: Sequence[str]) -> dict[Path, Path]:
    """`output` is a file if it has one of the suffixes, and else a folder that mirrors the inputs' own."""
    if output is None:
        return {}
    if output.suffix.lower() in suffixes and not output.is_dir():
        if len(inputs) > 1:
            raise UsageError(f"{output}: there are {len(inputs)} inputs, so this must be a folder")
        return {inputs[0]: output}
    if len(inputs) == 1 and output.suffix[1:].isalpha() and not output.is_dir():
        raise UsageError(f"{output}: the name must end in {', '.join(suffixes)}, or be a folder's")
    absolute = [Path(os.path.abspath(path)) for path in inputs]  # noqa: PTH100 (links stay where the user has them)
    root = os.path.commonpath([path.parent for path in absolute])
    names = (f"{p.relative_to(root)}{'' if p.suffix.lower() in suffixes else suffixes[0]}" for p in absolute)
    return {path: output / name for path, name in zip(inputs, names, strict=True)}


def check_outputs(inputs: Iterable[Path], outputs: Iterable[Path | None]) -> None:
    """Before any work: no output is an input or another output, and each can be written."""
    taken = {_identity(path): f"the input {path}" for path in inputs}
    wanted = [path for path in outputs if path is not None and str(path) != "-"]
    for path in wanted:
        if _identity(path) in taken and not path.is_char_device():
            raise UsageError(f"{path}: this would overwrite {taken[_identity(path)]}")
        taken[_identity(path)] = "another output"
    for path in wanted:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                raise OutputError(f"{path}: this is a folder")
            if not path.exists():
                path.touch()
                path.resolve().unlink()
            elif not os.access(path, os.W_OK):
                raise OutputError(f"{path}: Permission denied")


def _identity(path: Path) -> object:
    """Links, and names that differ in a way that the file system ignores, are one file."""
    try:
        status = path.stat()
        return status.st_dev, status.st_ino
    except OSError:
        return os.path.normcase(os.path.realpath(path))
