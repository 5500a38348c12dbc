from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Option

from vision_text.cli.console import tell

SECONDS = 4


def demo(
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", help="Where the files go.  [default: a new temporary folder]"),
    ] = None,
) -> None:
    """Make a short clip, read it, and write the annotated video."""
    import tempfile

    from vision_text.cli.batch import Batch
    from vision_text.cli.jobs import Job
    from vision_text.cli.paths import check_outputs
    from vision_text.core.frame import Frame
    from vision_text.core.result import Result
    from vision_text.sample import RATE, sample_frames
    from vision_text.sinks.video import AnnotatedVideo

    folder = output or Path(tempfile.mkdtemp(prefix="vision-text-"))
    clip, annotated = folder / "demo.mp4", folder / "demo-annotated.mp4"
    check_outputs([], [clip, annotated])
    with closing(AnnotatedVideo(clip)) as recorder:
        for index, image in enumerate(sample_frames(SECONDS * RATE)):
            recorder.write(Result(Frame(image, index / RATE), []))
    Batch({}).run([Job(clip, annotated, is_video=True)])
    tell(f"The annotated video is {annotated}")
