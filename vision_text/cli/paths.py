"""Which files are read, where their outputs go, and the checks that nothing is lost."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from pathlib import Path, PurePath
from tempfile import TemporaryFile
from typing import NamedTuple

from vision_text.core.errors import OutputError, UsageError
from vision_text.sinks import images, video
from vision_text.sinks.files import SIGNATURE, has_content, writing
from vision_text.sinks.table import heading
from vision_text.sources.folders import files_in
from vision_text.sources.ros import is_bag

EXAMINED = 1 << 16  # bytes at each end of a file


class Kind(NamedTuple):
    """A kind of output, and a pattern that is found near the start or the end of each such file."""

    name: str
    sign: bytes


RECORDS = Kind("a file of vision-text's records", rb'\A\s*\{"source": ?(null|"(\\.|[^"\\])*"?)(, ?"frame":|\Z)')
RESUMED = Kind("", b"")  # every line of it is checked when it is read
TABLE = Kind("a table that vision-text wrote", rb"\A(\xef\xbb\xbf)?source,(track,kind,first,last,|time,)")
BY_SUFFIX = {
    **dict.fromkeys(images.SUFFIXES, Kind("a picture that vision-text drew", SIGNATURE.encode() + b"|Matplotlib")),
    **dict.fromkeys(video.SUFFIXES, Kind("a video that vision-text annotated", SIGNATURE.encode())),
    **dict.fromkeys((".svg", ".pdf"), Kind("a plot", b"Matplotlib")),
    ".srt": Kind("a file of SRT subtitles", rb"\A(\xef\xbb\xbf)?\s*\d+\s+[\d:,]+ -->"),
    ".vtt": Kind("a file of WebVTT subtitles", rb"\A(\xef\xbb\xbf)?WEBVTT"),
    ".npz": Kind("a cascade", rb"header\.npy"),
    ".json": Kind("a file of vision-text's confidence models", rb"vision-text confidence"),
    ".onnx": Kind("a network of vision-text's", rb"vision-text \w+"),
}


def table_of(columns: Sequence[str]) -> Kind:
    """For adding rows to."""
    return Kind(
        f"a table of {', '.join(columns)}", rb"\A(\xef\xbb\xbf)?" + re.escape(heading(columns)[3:-2]) + rb"\r?\n"
    )


def expanded(paths: Sequence[Path], wanted: Callable[[Path], bool], outputs: Iterable[Path | None]) -> list[Path]:
    """Folders become their files, each file once. An output folder inside an input folder is passed over.

    A folder with nothing wanted in it stays, and fails when it is read.
    """
    if any(re.match(r"\w\w+:/", path.as_posix()) for path in paths):
        raise UsageError("for a stream's URL, use: vision-text live --camera URL")
    files: dict[Path, Path] = {}
    ours = [path for path in outputs if path]
    for path in paths:
        found = files_in(path, wanted, ours) if os.path.isdir(path) and not is_bag(path) else []  # noqa: PTH112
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
    names = (f"{name}{'' if name.suffix.lower() in suffixes else suffixes[0]}" for name in mirrored(absolute))
    return {path: output / name for path, name in zip(inputs, names, strict=True)}


def mirrored(paths: Sequence[PurePath]) -> list[PurePath]:
    """From the folder that they share. Where they are on several drives, each drive becomes a folder."""
    if len({path.parents[-1] for path in paths}) == 1:
        root = next(folder for folder in paths[0].parents if all(folder in path.parents for path in paths))
        return [path.relative_to(root) for path in paths]
    return [PurePath(*re.findall(r"[^\\/:?]+", path.drive), *path.parts[1:]) for path in paths]


def unused(path: Path) -> Path:
    """For a recording, which cannot be made again: the name, or the first of NAME-2, NAME-3 ... that holds nothing."""
    names = (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))
    with writing(path):
        return next(name for name in names if not has_content(name))


def takes_standard_output(*outputs: Path | None) -> bool:
    if (taking := list(map(str, outputs)).count("-")) > 1:
        raise UsageError("only one output can go to standard output")
    return bool(taking)


def check_outputs(
    inputs: Iterable[Path], outputs: Iterable[Path | None], named: Iterable[tuple[Path | None, Kind]] = ()
) -> None:
    """Before any work: each output can be written, and replaces no input, other output or file of another kind.

    The kind of each of `outputs` goes by its suffix.
    """
    taken = {_identity(path): f"the input {path}" for path in inputs}
    wanted = [*named, *((path, BY_SUFFIX[path.suffix.lower()]) for path in outputs if path)]
    files = [(path, kind) for path, kind in wanted if path and str(path) != "-"]
    for path, _ in files:
        if _identity(path) in taken and not path.is_char_device():
            raise UsageError(f"{path}: this would overwrite {taken[_identity(path)]}")
        taken[_identity(path)] = "another output"
    for path, kind in files:
        with writing(path):
            if has_content(path) and not _is_of(kind, path):
                raise UsageError(f"{path}: this is not {kind.name}, so it is left alone; choose another name")
    for path, _ in files:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                raise OutputError(f"{path}: this is a folder")
            if not path.exists():
                path.touch()
                path.resolve().unlink()
            elif not os.access(path, os.W_OK):
                raise OutputError(f"{path}: Permission denied")


def check_folder(folder: Path | None) -> None:
    if folder:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=folder).close()


def _is_of(kind: Kind, path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(EXAMINED)
        file.seek(max(len(start), path.stat().st_size - EXAMINED))
        return bool(re.search(kind.sign, start + file.read()))


def _identity(path: Path) -> object:
    """Links, and names that differ in a way that the file system ignores, are one file."""
    try:
        status = path.stat()
        return status.st_dev, status.st_ino
    except OSError:
        return os.path.normcase(os.path.realpath(path))
