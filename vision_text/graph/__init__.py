"""Checks the wiring of stages, orders them, runs them and times them."""

from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from time import perf_counter
from typing import Any

from vision_text.core.errors import UsageError
from vision_text.core.stage import Stage


class Graph:
    """The stages that lead from `inputs` to `outputs`, in an order that works.

    A stage that gives a name which an earlier one gives replaces that value. If it also takes the name, it
    refines the value before anyone else sees it. A stage that gives nothing is a tap, and always runs.
    """

    def __init__(self, stages: Sequence[Stage], inputs: Iterable[str], outputs: Iterable[str]) -> None:
        # A value is a name with the position of the stage that gave it; inputs have the position -1.
        self._latest = dict.fromkeys(inputs, -1)
        refined: list[dict[str, int]] = []
        for position, stage in enumerate(stages):
            refined.append({name: self._giver(name, stage.name) for name in stage.takes if name in stage.gives})
            self._latest |= dict.fromkeys(stage.gives, position)

        self._sources: dict[int, list[tuple[str, int]]] = {}
        wanted = [self._giver(name, "the pipeline") for name in outputs]
        wanted += [position for position, stage in enumerate(stages) if not stage.gives]
        while wanted:
            position = wanted.pop()
            if position >= 0 and position not in self._sources:
                stage = stages[position]
                givers = {name: self._giver(name, stage.name) for name in stage.takes} | refined[position]
                self._sources[position] = [(name, givers[name]) for name in stage.takes]
                wanted += givers.values()

        needs = {position: [giver for _, giver in sources] for position, sources in sorted(self._sources.items())}
        try:
            self._order = [(at, stages[at]) for at in TopologicalSorter(needs).static_order() if at >= 0]
        except CycleError as error:
            circle = " -> ".join(stages[position].name for position in error.args[1])
            raise UsageError(f"these stages wait for each other: {circle}") from None

    @property
    def stages(self) -> list[Stage]:
        return [stage for _, stage in self._order]

    def _giver(self, name: str, taker: str) -> int:
        if name not in self._latest:
            raise UsageError(f"{taker} takes {name!r}, which no stage gives; there are: {', '.join(self._latest)}")
        return self._latest[name]

    def run(self, **inputs: Any) -> tuple[dict[str, Any], dict[str, float]]:
        """Every value that was computed, by name, and the seconds that each stage took."""
        values = {(name, -1): value for name, value in inputs.items()}
        timings: dict[str, float] = {}
        for position, stage in self._order:
            start = perf_counter()
            given = stage(*(values[source] for source in self._sources[position]))
            timings[stage.name] = timings.get(stage.name, 0.0) + perf_counter() - start
            if len(stage.gives) > 1 and not (isinstance(given, tuple) and len(given) == len(stage.gives)):
                raise UsageError(f"{stage.name} must return a tuple of {', '.join(stage.gives)}")
            for index, name in enumerate(stage.gives):
                values[name, position] = given if len(stage.gives) == 1 else given[index]
        return {name: value for (name, giver), value in values.items() if self._latest[name] == giver}, timings
