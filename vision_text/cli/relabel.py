from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def relabel(
    folder: Annotated[Path, Argument(help="A folder of pictures with a truth.jsonl.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where the new truth.jsonl goes.")],
    held_out: Annotated[Path | None, Option(metavar="FOLDER", help="Where every fourth picture goes instead.")] = None,
) -> None:
    """Complete the text labels of a folder with RapidOCR, before training on it.

    \b
    vision-text relabel receipts/ -o build/receipts --held-out build/receipts-held-out
    """
    from vision_text.core.errors import UsageError
    from vision_text.training import relabelling

    if taken := [home for home in (output, held_out) if home and (home / "truth.jsonl").exists()]:
        raise UsageError(f"{taken[0]} has labels already: name a new folder")
    if held_out and held_out.resolve() == output.resolve():
        raise UsageError("the held-out pictures need a folder of their own")
    relabelling.relabel(folder, output, held_out)
