"""The command line. Commands import what they need when they run, which keeps `--help` quick."""

import gc
import os
import sys

import typer

from vision_text.cli import demo, doctor, evaluate, image, live, readers, relabel, train, video
from vision_text.cli.console import complain, start_logging
from vision_text.core.errors import UsageError, VisionTextError, is_out_of_memory

app = typer.Typer(
    help="Read text and 2D codes from pictures, video and live cameras. Try: vision-text demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
COMMANDS = (
    demo.demo,
    image.image,
    video.video,
    live.live,
    relabel.relabel,
    train.train,
    evaluate.evaluate,
    readers.readers,
    doctor.doctor,
)
for command in COMMANDS:
    app.command(context_settings={"allow_extra_args": command is live.live})(command)

ENVIRONMENT = {
    # These logs would repeat our errors, and can show a URL with its password.
    "OPENCV_LOG_LEVEL": "SILENT",
    "OPENCV_FFMPEG_LOGLEVEL": "-8",
    # The pipeline has its own threads, and the libraries' pools would only compete with them.
    "OPENCV_FOR_THREADS_NUM": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


def main() -> None:
    os.environ.update(ENVIRONMENT | dict(os.environ))
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    start_logging()
    gc.set_threshold(50_000)  # importing Numba makes many objects, and no garbage
    try:
        app()
    except VisionTextError as error:
        complain(error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        complain("there is not enough memory")
        sys.exit(1)
    finally:
        gc.freeze()  # or Python would go through them all again on its way out
