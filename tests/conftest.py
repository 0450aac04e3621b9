import os
from pathlib import Path

import pytest
from hypothesis import settings

# Tests run side by side, and idle BLAS threads would spin against each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

pytest_plugins = [
    f"tests.fixtures.{path.stem}" for path in Path(__file__).parent.glob("fixtures/[a-z]*.py")
]

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public slides and tables, which is not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder
