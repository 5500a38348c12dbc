import re
import sys
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Exit, Option

from vision_text.cli.console import Log, complain, tell
from vision_text.cli.options import Csv, Jsonl, NoTrack, Snapshots, with_settings
from vision_text.core.errors import InputError, UsageError


@with_settings
def live(
    settings: dict[str, Any],
    context: Context,
    camera: Annotated[
        list[str] | None,
        Option(
            metavar="SOURCE",
            help="An index, a device, a URL, or a file to play at its own pace. Repeat it for several cameras.  "
            "[default: VISION_TEXT_CAMERA from the environment, or else 0]",
        ),
    ] = None,
    output: Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="Record annotated video.")] = None,
    jsonl: Jsonl = None,
    csv: Csv = None,
    snapshots: Snapshots = None,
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
    """Read cameras and streams until Ctrl-C. Each run adds to --jsonl and --csv, and keeps earlier recordings.

    \b
    vision-text live --camera 0
    vision-text live --camera 0 --size 1280x720 --mjpg --only code
    vision-text live --camera 0 --camera 2 --csv log.csv
    vision-text live --camera 0 --field volts=number@370,220,220,100 --csv log.csv
    VISION_TEXT_CAMERA=rtsp://user:password@camera.local/stream vision-text live --no-preview --jsonl -
    """
    from vision_text.cli.cameras import addresses, live_sources, results_of
    from vision_text.cli.paths import RECORDS, check_folder, check_outputs, table_of, takes_standard_output
    from vision_text.cli.stopping import Stopping
    from vision_text.pipeline import Pipeline
    from vision_text.sinks.group import BySource, Sink, Sinks
    from vision_text.sinks.jsonl import JsonLines
    from vision_text.sinks.listing import Listing
    from vision_text.sinks.snapshots import Snapshots as Crops
    from vision_text.sinks.table import Table, columns_of
    from vision_text.sinks.video import AnnotatedVideo

    if context.args:  # the parser's own message would repeat it, password and all
        raise UsageError("put --camera before each camera")
    asked = re.fullmatch(r"(\d+)[x×](\d+)", size or "")
    if size and not asked:
        raise UsageError(f"--size takes a width and a height such as 1280x720, not {size!r}")
    fields = settings.get("fields", {})
    if no_track and csv and not fields:
        raise UsageError("--csv is made from tracks, so it does not go with --no-track")
    cameras = addresses(camera)
    recordings = _recordings(output, len(cameras)) if output else []
    inputs = [*map(Path, cameras), *(settings["model"] or ())]
    columns = columns_of([*fields], True, snapshots is not None) if csv else ()
    check_outputs(inputs, recordings, [(jsonl, RECORDS), (csv, table_of(columns))])
    check_folder(snapshots)
    sources = live_sources(cameras, (int(asked[1]), int(asked[2])) if asked else None, fps, mjpg)
    labels = {source.name: f"{source.name}: " * (len(sources) > 1) for source in sources}
    tallies, failed = {name: _Tally() for name in labels}, False
    crops = {name: Crops(snapshots) for name in labels} if snapshots else {}

    def stop() -> None:
        for source in sources:
            source.stop()

    with ExitStack() as stack:
        pipeline = stack.enter_context(Pipeline(**settings, track=not no_track))
        pipeline.prepare()
        Stopping(stop)
        stack.callback(stop)
        logs: list[Sink] = [
            *([JsonLines(jsonl, append=True)] if jsonl else []),
            *([Table(csv, columns, True)] if csv else []),
        ]
        if not takes_standard_output(jsonl, csv):
            logs.append(BySource({name: Listing(True, False, label) for name, label in labels.items()}))
        videos: list[Sink] = (
            [BySource(dict(zip(labels, map(AnnotatedVideo, recordings), strict=True)))] if output else []
        )
        previews = [] if no_preview else [stack.enter_context(_preview(sources, fields, stop, browser, listen))]
        records, screens = (stack.enter_context(closing(Sinks(sinks, stop))) for sinks in (logs, videos))
        for result in results_of(pipeline, sources):
            if isinstance(result, UsageError):
                raise result
            if isinstance(result, InputError):
                failed = True
                complain(result)
                continue
            records.write(crops[str(result.frame.source)].record_of(result) if crops else result.to_dict())
            if result.age is not None:  # the others only carry closing events
                for screen in (screens, *previews):
                    screen.write(result)
                tallies[str(result.frame.source)].add(result.age, result.frame.dropped)
    for name, tally in tallies.items():
        if tally.count:
            tell(f"{labels[name]}{tally}")
    if failed or Log.failed or any(source.has_failed for source in sources):
        raise Exit(1)


@dataclass
class _Tally:
    count: int = 0
    dropped: int = 0
    ages: deque[float] = field(default_factory=lambda: deque(maxlen=10_000))

    def add(self, age: float, dropped: int) -> None:
        self.count, self.dropped = self.count + 1, dropped
        self.ages.append(age)

    def __str__(self) -> str:
        late = 1000 * sorted(self.ages)[int(0.95 * len(self.ages))]
        return f"{self.count} frames read and {self.dropped} dropped; 95% of the results were at most {late:.0f} ms old"


def _recordings(output: Path, count: int) -> list[Path]:
    from vision_text.cli.paths import unused
    from vision_text.sinks.video import SUFFIXES

    if output.suffix.lower() not in SUFFIXES:
        raise UsageError(f"{output}: the name must end in {', '.join(SUFFIXES)}")
    wanted = [output.with_stem(f"{output.stem}-camera{n + 1}") for n in range(count)] if count > 1 else [output]
    recordings = list(map(unused, wanted))
    for name, recording in zip(wanted, recordings, strict=True):
        if recording != name:
            tell(f"{name} is kept; this recording is {recording}")
    return recordings


def _preview(
    sources: Sequence[Any], fields: dict[str, Any], stop: Callable[[], None], in_browser: bool, listen: str | None
) -> Any:
    import threading
    import webbrowser

    from vision_text.sinks.preview import PreviewPage
    from vision_text.sinks.window import Windows, has_display, has_window

    if has_window() and not in_browser and not listen:
        return closing(Windows([source.name for source in sources], stop))
    if not (address := re.fullmatch(r"([\w.-]*?)(?::|^|$)(\d*)", listen or "")) or int(address[2] or 0) > 65535:
        raise UsageError(f"--listen takes HOST:PORT, not {listen!r}")
    page = PreviewPage(sources, address[1] or "127.0.0.1", int(address[2] or 0), fields)
    tell(f"Preview: {page.url}")
    if has_display() and sys.stderr.isatty():
        threading.Thread(target=webbrowser.open, args=(page.url,), daemon=True).start()
    return page
