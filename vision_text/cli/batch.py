"""Runs the jobs of `image` and `video`, and hands their records to the sinks in order."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import typer

from vision_text.cli.console import Log, complain, progress
from vision_text.cli.elsewhere import outcomes_from_workers
from vision_text.cli.jobs import Job, Outcome
from vision_text.cli.paths import takes_standard_output
from vision_text.cli.resume import EarlierRun, recorded
from vision_text.cli.stopping import INTERRUPTED, Stopping
from vision_text.core.errors import InputError, UsageError
from vision_text.pipeline import Pipeline
from vision_text.sinks.group import Sink, Sinks
from vision_text.sinks.jsonl import JsonLines
from vision_text.sinks.listing import Listing
from vision_text.sinks.table import Table, columns_of


@dataclass
class Batch:
    settings: dict[str, Any]
    jsonl: Path | None = None
    csv: Path | None = None
    resume: bool = False
    processes: int = 1
    cluster: str | None = None

    def run(self, jobs: Sequence[Job], subtitles: Sequence[Sink] = ()) -> None:
        fields, has_snapshots = [*self.settings.get("fields", ())], jobs[0].snapshots is not None
        tables = [Table(self.csv, columns_of(fields, False, has_snapshots))] if self.csv else []
        summaries = [*subtitles, *tables]  # these need a resumed run's records too
        if self.resume and (self.jsonl is None or str(self.jsonl) == "-"):
            raise UsageError("--resume needs --jsonl with the file of the interrupted run")
        with ExitStack() as stack:
            pipeline = stack.enter_context(Pipeline(**self.settings))
            settings = recorded(pipeline.settings) | jobs[0].settings
            earlier = EarlierRun(self.jsonl, jobs, settings) if self.resume and self.jsonl else None
            own: list[Sink] = [JsonLines(self.jsonl, self.resume)] if self.jsonl else []
            own += [] if takes_standard_output(self.jsonl, self.csv) else [Listing(jobs[0].is_video, len(jobs) > 1)]
            jobs, stopping, failed = earlier.left_to_do if earlier else jobs, Stopping(), False
            sinks = stack.enter_context(closing(Sinks([*summaries, *own], stopping.set)))
            report = stack.enter_context(progress(len(jobs)))
            results = self._outcomes(jobs, pipeline, stopping, report, stack)
            for done, (job, outcomes) in enumerate(zip(jobs, results, strict=True)):
                for outcome in outcomes:
                    if isinstance(outcome, UsageError) and not done:  # a place, which the rest would hardly hold
                        raise outcome
                    if isinstance(outcome, InputError):
                        failed = True
                        complain(outcome)
                        continue
                    if earlier:  # only now is there something to write
                        earlier.carry_over(summaries)
                        earlier = None
                    sinks.write(outcome | {"settings": settings} if outcome.get("last") else outcome)
                _advance(report, done, job, 1)
                if stopping.is_set():
                    raise typer.Exit(INTERRUPTED)
            if earlier and not jobs:
                earlier.carry_over(summaries)
        if failed or Log.failed:
            raise typer.Exit(1)

    def _outcomes(
        self,
        jobs: Sequence[Job],
        pipeline: Pipeline,
        stopping: Stopping,
        report: Callable[[float, str], None],
        stack: ExitStack,
    ) -> Iterable[Iterable[Outcome]]:
        if self.cluster or self.processes > 1:
            remote = outcomes_from_workers(jobs, self.settings, self.processes, self.cluster, stopping)
            return stack.enter_context(closing(remote))
        if any(job.is_video for job in jobs):
            return (job.outcomes(pipeline, stopping, partial(_advance, report, n, job)) for n, job in enumerate(jobs))
        return pipeline.map(lambda job: list(job.outcomes(pipeline, stopping)), jobs)


def _advance(report: Callable[[float, str], None], done: int, job: Job, share: float) -> None:
    report(done + share, job.path.name)
