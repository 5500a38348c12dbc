from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from vision_text.cli.options import Cluster, Csv, Jobs, Jsonl, NoTrack, Resume, Snapshots, with_settings
from vision_text.core.errors import UsageError


@with_settings
def video(
    settings: dict[str, Any],
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Videos, ROS bags, and folders.", readable=False)],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="PATH", help="A file or a folder for annotated video.")
    ] = None,
    jsonl: Jsonl = None,
    srt: Annotated[Path | None, Option(metavar="PATH", help="A file or a folder for SRT subtitles.")] = None,
    vtt: Annotated[Path | None, Option(metavar="PATH", help="A file or a folder for WebVTT subtitles.")] = None,
    csv: Csv = None,
    snapshots: Snapshots = None,
    start: Annotated[float, Option(min=0, metavar="SECONDS", help="Begin here.")] = 0,
    end: Annotated[float | None, Option(metavar="SECONDS", help="Stop here.")] = None,
    every: Annotated[int, Option(min=1, metavar="N", help="Read only every Nth frame.")] = 1,
    topic: Annotated[str | None, Option(metavar="NAME", help="The image topic of a bag that has several.")] = None,
    no_track: NoTrack = False,
    resume: Resume = False,
    jobs: Jobs = 1,
    cluster: Cluster = None,
) -> None:
    """Read every frame of videos and ROS bags.

    \b
    vision-text video clip.mp4 -o annotated.mp4 --jsonl clip.jsonl
    vision-text video film.mkv --only text --srt film.srt
    vision-text video belt.mp4 --field 'lot=LOT [0-9]{4}' --field 'id=[0-9]{13}' --csv parcels.csv
    vision-text video run.mcap --topic /camera/image_raw --csv readings.csv
    """
    from vision_text.cli.batch import Batch
    from vision_text.cli.jobs import Job
    from vision_text.cli.paths import RECORDS, RESUMED, TABLE, check_folder, check_outputs, destinations, expanded
    from vision_text.sinks.spans import Subtitles
    from vision_text.sinks.video import SUFFIXES
    from vision_text.sources import is_recording

    if end is not None and end <= start:
        raise UsageError("--end must come after --start")
    if no_track and (srt or vtt or (csv and "fields" not in settings)):
        raise UsageError("--srt, --vtt and --csv are made from tracks, so they do not go with --no-track")
    files = expanded(paths, is_recording, [output, jsonl, csv])
    annotated, srts, vtts = (
        destinations(files, *place) for place in ((output, SUFFIXES), (srt, [".srt"]), (vtt, [".vtt"]))
    )
    outputs = *annotated.values(), *srts.values(), *vtts.values()
    check_outputs(
        [*files, *(settings["model"] or ())], outputs, [(jsonl, RESUMED if resume else RECORDS), (csv, TABLE)]
    )
    check_folder(snapshots)
    subtitles = [Subtitles(places, places is vtts) for places in (srts, vtts) if places]
    work = [Job(file, annotated.get(file), snapshots, True, start, end, every, topic) for file in files]
    Batch(settings | {"track": not no_track}, jsonl, csv, resume, jobs, cluster).run(work, subtitles)
