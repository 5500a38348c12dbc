import os
from pathlib import Path

import pytest

SHARED = Path(os.environ.get("VISION_TEXT_DATA", Path(__file__).parents[2] / "shared" / "data"))


def require(present, what):
    """Skip on a machine that lacks something; in CI that is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def data():
    require(SHARED.is_dir(), "the labelled data folder (set VISION_TEXT_DATA)")
    return SHARED
