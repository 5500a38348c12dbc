from pathlib import Path
from typing import Annotated

from typer import Argument, Option

SUFFIXES = {"lines": ".onnx", "glance": ".onnx", "scanline": ".onnx", "confidence": ".json"}  # all others are cascades


def train(
    model: Annotated[
        str,
        Argument(
            help="text, code, code-bars, classic, lines, glance, confidence, scanline, or a kind.",
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The model: .npz, or .onnx for a network.")],
    folders: Annotated[list[Path] | None, Argument(metavar="FOLDER...", help="Pictures with a truth.jsonl.")] = None,
    seed: Annotated[int, Option(min=0, help="Fixes every random choice.")] = 0,
    scenes: Annotated[int | None, Option(min=0, metavar="N", help="Synthetic scenes to add.")] = None,
    steps: Annotated[int | None, Option(min=1, metavar="N", help="Networks: steps of training.")] = None,
    batch_scale: Annotated[int, Option(min=1, metavar="N", help="Networks: batches N times as large.")] = 1,
    echoes: Annotated[int, Option(min=1, metavar="N", help="Networks: steps that each batch is used for.")] = 1,
    start: Annotated[Path | None, Option(metavar="FILE", help="lines, glance: a network to train further.")] = None,
    positives: Annotated[int | None, Option(min=100, metavar="N", help="Cascades: windows of each class.")] = None,
    stages: Annotated[str | None, Option(metavar="N,N,...", help="Cascades: the trees of each stage.")] = None,
    depth: Annotated[int | None, Option(min=1, max=8, help="Cascades: of the trees; 1 gives stumps.")] = None,
    asymmetry: Annotated[float | None, Option(min=0, metavar="K", help="Cascades: 0 is symmetric boosting.")] = None,
    hit_rate: Annotated[float | None, Option(min=0.1, max=1, help="Cascades: the share of positives to pass.")] = None,
    features: Annotated[str | None, Option(metavar="NAMES", help="Cascades: the feature families to use.")] = None,
) -> None:
    """Train a cascade or a network. The same command goes on from where it was interrupted.

    \b
    vision-text train text signs/ street/ backgrounds/ -o text.npz
    vision-text train lines signs/ street/ backgrounds/ -o lines.onnx
    vision-text train bolt my-bolts/ -o bolt.npz
    """
    from vision_text.cli.console import needing_extra, tell
    from vision_text.cli.paths import check_outputs
    from vision_text.core.errors import UsageError

    if output.suffix != (suffix := SUFFIXES.get(model.lower(), ".npz")):
        raise UsageError(f"{output}: the name of this model must end in {suffix}")
    if stages and not all(count.isdecimal() and int(count) for count in stages.split(",")):
        raise UsageError(f"--stages takes numbers of trees such as 4,8,16, not {stages!r}")
    if not folders and model.lower() != "scanline":
        raise UsageError(f"the model {model} needs one folder of labelled pictures or more")
    if start and not (model.lower() in ("lines", "glance") and start.is_file()):
        raise UsageError(f"--start takes the file of a line or glance network, to train one of its kind, not {start}")
    check_outputs([start] if start else [], [output])
    changes = {"positives": positives, "depth": depth, "asymmetry": asymmetry, "hit_rate": hit_rate}
    lists = {
        "stages": stages and tuple(map(int, stages.split(","))),
        "families": features and tuple(features.split(",")),
    }
    with needing_extra("train-networks" if model.lower() in SUFFIXES else "train"):
        from vision_text.training.runs import train_model

        train_model(
            model.lower(),
            folders or [],
            output,
            seed,
            scenes,
            steps,
            batch_scale,
            echoes,
            start,
            {k: v for k, v in (changes | lists).items() if v is not None},
        )
    option = f"--reader-option {model.lower()}.model={output}" if model.lower() in ("glance", "scanline") else "--model"
    tell(f"The model is {output}; use it with {option}")
