"""ONNX Runtime as a good guest: one thread a call, no spinning, no logs and no telemetry."""

import os
from pathlib import Path
from typing import Any

from vision_text.core.errors import InputError


def onnx_session(model: str | Path | bytes) -> Any:
    """An `InferenceSession`. The pipeline runs calls side by side, which beats splitting one small call."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # only counts before the import
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # it keeps a plan for each input size, and sizes never stop coming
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


def own_session(path: Path, kind: dict[str, str]) -> Any:
    """For one of our networks, whose metadata must give this format, and this version or an earlier one."""
    session = onnx_session(path)
    stated, versions = session.get_modelmeta().custom_metadata_map, range(1, int(kind["version"]) + 1)
    if stated.get("format") != kind["format"] or stated.get("version") not in map(str, versions):
        raise InputError(f"{path}: not a {kind['format']} network of version {' or '.join(map(str, versions))}")
    return session
