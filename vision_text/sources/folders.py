"""The files of a folder, and a word on those that are left out."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path

log = logging.getLogger(__name__)

SORTS_NAMED = 5


def files_in(folder: Path, wanted: Callable[[Path], bool], ours: Collection[Path] = ()) -> list[Path]:
    """In the folder and those below it. Hidden files do not count, nor do the files and folders in `ours`."""
    found, others, unseen = [], Counter[str](), {path.resolve() for path in ours}
    for parent, folders, names in os.walk(folder, onerror=lambda e: log.error("%s: %s", e.filename, e.strerror)):
        place = Path(parent).resolve()
        folders[:] = [name for name in folders if name[0] != "." and place / name not in unseen]
        others.update("link to a folder" for name in folders if (place / name).is_symlink())
        for path in (Path(parent, name) for name in names if name[0] != "."):
            # A link that leads nowhere is kept if its name is right, so that it is reported.
            if (os.path.isfile(path) or not os.path.exists(path)) and wanted(path):  # noqa: PTH110, PTH113 (no errors)
                found.append(path)
            elif place / path.name not in unseen:
                others[path.suffix.lower() or "no suffix"] += 1
    if found and (count := others.total()):
        sorts = [f"{sort}: {number}" for sort, number in others.most_common(SORTS_NAMED)]
        sorts += ["..."] * (len(others) > SORTS_NAMED)
        log.info("%s: passed over %d %s (%s)", folder, count, "files" if count > 1 else "file", ", ".join(sorts))
    return sorted(found)
