"""Installs vision-text into this Python, and leaves its OpenCV and NumPy as they are.

A plain `pip install` would add opencv-python-headless, which overwrites any other OpenCV.
"""

import re
import subprocess
import sys
from pathlib import Path

import cv2
import numpy

project = Path(__file__).resolve().parent
listed = (project / "pyproject.toml").read_text().partition("\ndependencies = [")[2].partition("]")[0]
needs = [need for need in re.findall(r'"(.+)"', listed) if not need.startswith(("opencv", "numpy"))]
# Only a model file is used from rapidocr, so its own needs, OpenCV among them, can be left out.
alone = [need for need in needs if need.startswith("rapidocr")]

pip = [sys.executable, "-m", "pip", "install"]
subprocess.run([*pip, f"numpy=={numpy.__version__}", *(need for need in needs if need not in alone)], check=True)
subprocess.run([*pip, "--no-deps", *alone, str(project)], check=True)
print(f"Installed beside OpenCV {cv2.__version__} and NumPy {numpy.__version__}")
