import re
import sys
from collections import deque
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from vision_text.cli.console import Log, tell
from vision_text.cli.options import Csv, Jsonl, NoTrack, with_settings
from vision_text.core.errors import UsageError


@with_settings
def live(
    settings: dict[str, Any],
    camera: Annotated[
        str, Option(metavar="SOURCE", help="An index, a device, a URL, or a file to play at its own pace.")
    ] = "0",
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Record annotated video.")] = None,
    jsonl: Jsonl = None,
    csv: Csv = None,
    size: Annotated[str | None, Option(metavar="WxH", help="Ask the camera for this size.")] = None,
    fps: Annotated[float | None, Option(min=0.1, metavar="RATE", help="Ask the camera for this rate.")] = None,
    mjpg: Annotated[bool, Option("--mjpg", help="Ask for MJPG, which most webcams need for HD at full rate.")] = False,
    no_track: NoTrack = False,
    no_preview: Annotated[bool, Option("--no-preview", help="Show neither a window nor a page.")] = False,
    browser: Annotated[bool, Option("--browser", help="Preview in a browser even where a window is possible.")] = False,
    listen: Annotated[
        str | None,
        Option(metavar="HOST:PORT", help="Where the preview page listens.  [default: loopback, a free port]"),
    ] = None,
) -> None:
    """Read a camera or a stream until Ctrl-C.

    \b
    vision-text live --camera 0
    vision-text live --camera 0 --size 1280x720 --mjpg --only code
    vision-text live --camera rtsp://user:password@camera.local/stream --no-preview --jsonl -
    """
    from vision_text.cli.batch import record_sinks
    from vision_text.cli.paths import RECORDS, check_outputs, table_of, unused
    from vision_text.cli.stopping import Stopping
    from vision_text.pipeline import Pipeline
    from vision_text.sinks.group import Sinks
    from vision_text.sinks.table import LIVE_COLUMNS, Table
    from vision_text.sinks.video import SUFFIXES, AnnotatedVideo
    from vision_text.sources.live import LiveSource

    asked = re.fullmatch(r"(\d+)[x×](\d+)", size or "")
    if size and not asked:
        raise UsageError(f"--size takes a width and a height such as 1280x720, not {size!r}")
    if output and output.suffix.lower() not in SUFFIXES:
        raise UsageError(f"{output}: the name must end in {', '.join(SUFFIXES)}")
    if no_track and csv:
        raise UsageError("--csv is made from tracks, so it does not go with --no-track")
    recording = output and unused(output)
    check_outputs(
        [Path(camera), *(settings["model"] or ())], [recording], [(jsonl, RECORDS), (csv, table_of(LIVE_COLUMNS))]
    )
    if recording != output:
        tell(f"{output} is kept; this recording is {recording}")
    source = LiveSource(
        int(camera) if camera.isdecimal() else camera, (int(asked[1]), int(asked[2])) if asked else None, fps, mjpg
    )
    ages: deque[float] = deque(maxlen=10_000)
    count = dropped = 0
    with ExitStack() as stack:
        results = stack.enter_context(Pipeline(**settings, track=not no_track)).run(source)
        Stopping(source.stop)
        tables = [Table(csv, is_live=True)] if csv else []
        records = stack.enter_context(closing(Sinks([*tables, *record_sinks(jsonl, True, append=True)], source.stop)))
        previews = [] if no_preview else [_preview(source, browser, listen)]
        videos = [AnnotatedVideo(recording)] if recording else []
        screens = stack.enter_context(closing(Sinks([*videos, *previews], source.stop)))
        for result in results:
            records.write(result.to_dict())
            if result.age is not None:
                screens.write(result)
                ages.append(result.age)
                count, dropped = count + 1, result.frame.dropped
    if ages:
        late = 1000 * sorted(ages)[int(0.95 * len(ages))]
        tell(f"{count} frames read and {dropped} dropped; 95% of the results were at most {late:.0f} ms old")
    if Log.failed:
        raise Exit(1)


def _preview(source: Any, in_browser: bool, listen: str | None) -> Any:
    import threading
    import webbrowser

    from vision_text.sinks.preview import PreviewPage, Window, has_display, has_window

    if has_window() and not in_browser and not listen:
        return Window(source.stop)
    if not (address := re.fullmatch(r"([\w.-]*?)(?::|^|$)(\d*)", listen or "")) or int(address[2] or 0) > 65535:
        raise UsageError(f"--listen takes HOST:PORT, not {listen!r}")
    page = PreviewPage(address[1] or "127.0.0.1", int(address[2] or 0))
    source.on_capture = page.show
    tell(f"Preview: {page.url}")
    if has_display() and sys.stderr.isatty():
        threading.Thread(target=webbrowser.open, args=(page.url,), daemon=True).start()
    return page
