import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

os.environ["SDL_VIDEODRIVER"] = "dummy"
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile(
    "ludi", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("ludi")


@pytest.fixture
def ludi(tmp_path):
    """Run the real command in an empty folder."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "ludi_cli", *map(str, arguments)]
        options = {"cwd": tmp_path, "timeout": 300, **options}
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    return run
