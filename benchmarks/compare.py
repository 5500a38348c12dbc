"""Time, memory and accuracy on a labelled folder of pictures or of one video, beside the peers.

Each engine runs in a process of its own. Start-up and decoding are not timed.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from engines import TEXT_PEERS
from inputs import labelled_folder
from measures import measures, records

SHOWN = 12  # measures; the rest are of single groups


def compare(folder, kind, formats, peers, other):
    truth = records(folder / "truth.jsonl")
    paths = [str(folder / source) for source in dict.fromkeys(record["source"] for record in truth)]
    job = {"only": kind, "formats": formats, "paths": paths, "is_video": len(paths) < len(truth)}
    runs = {"vision-text": (sys.executable, "vision-text")} | (
        {"other version": (other, "vision-text")} if other else {}
    )
    runs |= {
        name: (sys.executable, name) for name in (TEXT_PEERS if kind == "text" else ["zxing-cpp"]) if name in peers
    }
    print(f"{folder.name:<17}{'ms':>8}{'99%':>8}{'x ours':>8}{'peak MB':>9}")
    means = []
    for name, (python, engine) in runs.items():
        command, order = [python, Path(__file__).with_name("engines.py")], json.dumps(job | {"engine": engine})
        done = subprocess.run(command, input=order, capture_output=True, text=True)
        if done.returncode:
            print(f"{name:<17}not run: {done.stderr.splitlines()[-1]}")
            continue
        results = json.loads(done.stdout)
        times, figures = [record["ms"] for record in results], [*measures(truth, results).items()][:SHOWN]
        means.append(np.mean(times))
        cost = (
            f"{means[-1]:8.1f}{np.percentile(times, 99):8.0f}{means[-1] / means[0]:8.2f}{results[-1]['megabytes']:9.0f}"
        )
        print(f"{name:<17}{cost}", *(f"{measure} {value}" for measure, value in figures), sep="  ", flush=True)


def main(
    folder: Annotated[Path | None, typer.Argument(help="Without one, pictures are generated.", exists=True)] = None,
    only: Annotated[str, typer.Option(help="text or code")] = "text",
    formats: Annotated[str, typer.Option(help="all, or qr,datamatrix")] = "all",
    peers: str = ",".join([*TEXT_PEERS, "zxing-cpp"]),
    other: Annotated[Path | None, typer.Option(help="A Python that has another version of vision-text.")] = None,
):
    with tempfile.TemporaryDirectory() as scratch:
        compare(folder or labelled_folder(Path(scratch, "generated"), 20), only, formats, peers.split(","), other)


if __name__ == "__main__":
    typer.run(main)
