"""Loads what a preset's stages are made of: cascades, networks and readers."""

import zipfile
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from vision_text_models import FOLDER

from vision_text.core.errors import UsageError
from vision_text.core.workers import Workers
from vision_text.locating.cascade import Cascade
from vision_text.locating.text.network import LineNetwork
from vision_text.reading.guard import GuardedReader
from vision_text.reading.registry import load_reader
from vision_text.reading.text.confidence import load_models
from vision_text.reading.text.network import GlanceNetwork
from vision_text.settings import Settings

Defaults = Mapping[str, Mapping[str, Mapping[str, object]]]  # for each kind, its readers' names with their options


class Parts:
    """A model or a reader of the user's replaces the preset's of the same kind, and a cascade may add its own kind."""

    def __init__(self, settings: Settings, workers: Workers, cascades: Sequence[str], readers: Defaults) -> None:
        self.settings, self.workers = settings, workers
        models = [*(FOLDER / name for name in cascades), *map(Path, settings.model)]
        fits = [FOLDER / "confidence.json", *(path for path in models if path.suffix.lower() == ".json")]
        archives = [path for path in models if path.suffix.lower() == ".npz" or zipfile.is_zipfile(path)]
        self.networks = [path for path in models if path not in (*fits, *archives)]
        self.confidence, loaded = load_models(fits[-1]), map(Cascade.load, archives)
        self.cascades = {cascade.kind: cascade for cascade in loaded}
        self.bars_cascade = self.cascades.pop("code-bars", None)  # what it finds is of the kind "code"
        if settings.only not in (None, *self.cascades):
            raise UsageError(f"there is no kind {settings.only!r}; there are: {', '.join(self.cascades)}")
        self.kinds = [settings.only] if settings.only else list(self.cascades)
        self.readers = self._readers(readers)

    @cached_property
    def line_network(self) -> LineNetwork:
        return LineNetwork(self.networks[-1] if self.networks else FOLDER / "lines.onnx")

    @cached_property
    def glance_network(self) -> GlanceNetwork:
        return GlanceNetwork()

    def readers_of(self, kind: str) -> list[GuardedReader]:
        return [reader for reader in self.readers if reader.kind == kind]

    def _readers(self, defaults: Defaults) -> list[GuardedReader]:
        """Among the user's readers, "none" removes the preset's."""
        settings = self.settings
        shared = {"allow": settings.allow, "lang": settings.lang or None, "formats": settings.formats}
        options = {name: dict(own) for readers in defaults.values() for name, own in readers.items()}
        options |= {name: options.get(name, {}) | dict(own) for name, own in settings.reader_options.items()}
        readers = [load_reader(spec, options, shared) for spec in settings.readers if spec != "none"]
        if strays := [reader for reader in readers if reader.kind not in self.cascades]:
            raise UsageError(f"reader {strays[0].name} reads the kind {strays[0].kind!r}, which no model locates")
        for kind in self.kinds:
            if "none" not in settings.readers and all(reader.kind != kind for reader in readers):
                readers += [load_reader(name, options, shared) for name in defaults.get(kind, ())]
        if unused := settings.reader_options.keys() - {reader.name for reader in readers}:
            raise UsageError(f"there are options for the reader {min(unused)!r}, which is not in use")
        return [reader for reader in readers if reader.kind in self.kinds]
