from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from vision_text.cli.options import Cluster, Csv, Jobs, Jsonl, Resume, Snapshots, with_settings


@with_settings
def image(
    settings: dict[str, Any],
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Pictures, and folders of them.", readable=False)],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="PATH", help="A file or a folder for annotated pictures.")
    ] = None,
    jsonl: Jsonl = None,
    csv: Csv = None,
    snapshots: Snapshots = None,
    resume: Resume = False,
    jobs: Jobs = 1,
    cluster: Cluster = None,
) -> None:
    """Read pictures.

    \b
    vision-text image sign.jpg -o annotated.png
    vision-text image photos/ --only code --jsonl codes.jsonl
    vision-text image meter.jpg --field volts=number@200,100,400,150
    """
    from vision_text.cli.batch import Batch
    from vision_text.cli.jobs import Job
    from vision_text.cli.paths import RECORDS, RESUMED, TABLE, check_folder, check_outputs, destinations, expanded
    from vision_text.sinks.images import SUFFIXES
    from vision_text.sources.images import is_picture

    files = expanded(paths, is_picture, [output, jsonl, csv, snapshots])
    annotated = destinations(files, output, SUFFIXES)
    check_outputs(
        [*files, *(settings["model"] or ())],
        annotated.values(),
        [(jsonl, RESUMED if resume else RECORDS), (csv, TABLE)],
    )
    check_folder(snapshots)
    work = [Job(file, annotated.get(file), snapshots) for file in files]
    Batch(settings, jsonl, csv, resume, jobs, cluster).run(work)
