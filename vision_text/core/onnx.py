"""ONNX Runtime as a good guest: one thread a call, no spinning, no logs and no telemetry."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from vision_text.core.errors import InputError


def onnx_session(model: str | Path | bytes) -> Any:
    """An `InferenceSession`. The pipeline runs calls side by side, which beats splitting one small call."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # only counts before the import
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # it keeps a plan for each input size, and sizes never stop coming
    options.enable_cpu_mem_arena = False  # it never gives back what the largest input took
    try:
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception:  # its errors share no narrower base
        name = "the model" if isinstance(model, bytes) else model
        cause = (
            "not an ONNX model, or a damaged one"
            if isinstance(model, bytes) or Path(model).exists()
            else "no such file"
        )
        raise InputError(f"{name}: {cause}") from None


def quantised_session(path: Path) -> Any:
    """With the model's wide products in 8 bits. The rewritten model is cached beside the compiled kernels."""
    from vision_text.core.kernels import cache_folder

    # As for a kernel, an edit of the source outdates it.
    stamp = max(each.stat().st_mtime_ns for each in (path, Path(__file__).with_name("quantisation.py")))
    cached = (folder := cache_folder()) and Path(folder, f"{path.stem}.{path.stat().st_size}.{stamp}.onnx")
    if cached:
        with suppress(InputError):
            return onnx_session(cached)
    from vision_text.core.quantisation import quantised

    model = quantised(path)
    if cached:
        with suppress(OSError):  # a full disk only makes the next start slow too
            for outdated in cached.parent.glob(f"{path.stem}.*"):
                outdated.unlink()
            (draft := cached.with_suffix(f".{uuid4().hex}")).write_bytes(model)
            draft.replace(cached)
    return onnx_session(model)


def own_session(path: Path, kind: dict[str, str]) -> Any:
    """For one of our networks, whose metadata must give this format, and this version or an earlier one."""
    session = onnx_session(path)
    stated, versions = session.get_modelmeta().custom_metadata_map, range(1, int(kind["version"]) + 1)
    if stated.get("format") != kind["format"] or stated.get("version") not in map(str, versions):
        raise InputError(f"{path}: not a {kind['format']} network of version {' or '.join(map(str, versions))}")
    return session
