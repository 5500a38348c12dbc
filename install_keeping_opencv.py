"""Installs vision-text into this Python, and leaves its OpenCV and NumPy as they are.

A plain `pip install` would add opencv-python-headless, which overwrites any other OpenCV.
"""

import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path


def numbers(version):
    return [int(part) for part in re.findall(r"\d+", version)[:2]]


def installer():
    """An environment that uv made has no pip."""
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "install"]
    if uv := shutil.which("uv"):
        return [uv, "pip", "install", "--python", sys.executable]
    sys.exit(f"{sys.executable} has no pip, and uv is not on the PATH: install one of them")


def install(*arguments):
    if subprocess.run([*installer(), *arguments]).returncode:
        sys.exit("The install failed, for the reason above. OpenCV and NumPy are as they were.")


project = Path(__file__).resolve().parent
described = (project / "pyproject.toml").read_text(encoding="utf-8")
needs = re.findall(r'^ +"([^"]+)"', described.partition("\ndependencies = [")[2].partition("\n]")[0], re.MULTILINE)
oldest_numpy = re.search(r'"numpy>=([\d.]+)', described)[1]

try:
    import numpy

    if numbers(numpy.__version__) < numbers(oldest_numpy):
        sys.exit(
            f"vision-text needs NumPy {oldest_numpy} or later, and this is {numpy.__version__}. What was built for "
            f"NumPy 1, such as ROS's cv_bridge, works with that version too. Nothing was changed; run this, then try "
            f'again:\n    {" ".join(installer())} "numpy>={oldest_numpy},<2"'
        )
    import cv2
except ImportError as error:
    sys.exit(f"There is no working OpenCV to keep ({error}). Use a plain install: pip install .")

# Only a model file is used from rapidocr, so its own needs, OpenCV among them, can be left out.
alone = [need for need in needs if need.startswith("rapidocr")]
install(f"numpy=={numpy.__version__}", *(n for n in needs if not n.startswith(("opencv", "numpy", "rapidocr"))))
install("--no-deps", *alone, str(project))
print(f"Installed beside OpenCV {cv2.__version__} and NumPy {numpy.__version__}")
