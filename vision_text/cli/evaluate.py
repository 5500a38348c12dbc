import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from vision_text.cli.options import with_settings


@with_settings
def evaluate(
    settings: dict[str, Any],
    folder: Annotated[Path, Argument(help="A folder of pictures with a truth.jsonl.")],
    plots: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the ROC and complexity curves, as .png or .svg.")
    ] = None,
) -> None:
    """Measure the cascades and the readings on a labelled folder, and print the figures as JSON.

    \b
    vision-text evaluate signs/ --plots curves.png
    vision-text evaluate signs/ --preset classic --reader-option tesseract.image=sauvola
    vision-text evaluate my-bolts/ --model bolt.npz --only bolt
    """
    from vision_text.cli.console import needing_extra
    from vision_text.cli.paths import check_outputs
    from vision_text.core.errors import UsageError

    if plots and plots.suffix not in (".png", ".svg", ".pdf"):
        raise UsageError(f"{plots}: the name must end in .png, .svg or .pdf")
    with needing_extra("train"):
        from vision_text.training.evaluation import evaluate_folder, plot
        from vision_text.training.labels import read_truth

        check_outputs([path for path, _ in read_truth(folder)], [plots])
        figures = evaluate_folder(folder, settings)
        if plots:
            plot(figures["cascades"], plots)
    print(json.dumps(figures, indent=1))
