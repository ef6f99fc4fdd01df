"""Caches and compilation, seen from new processes."""

import os
import subprocess
import sys
from pathlib import Path

FIRST_STEP = """
import sys, gymnasium
env = gymnasium.make("ludi_envs:Bistrio-v0", render_mode="rgb_array")
env.reset(seed=0)
heavy = ("torch", "PIL", "pygame", "matplotlib")
print(env.step(0)[0].sum(), [name for name in heavy if name in sys.modules])
"""


def start(cache, *arguments, **variables):
    variables = {**os.environ, "LUDI_CACHE_DIR": str(cache), **variables}
    variables.pop("NUMBA_CACHE_DIR", None)
    pipe = subprocess.PIPE
    return subprocess.Popen(
        [sys.executable, *arguments], env=variables, stdout=pipe, stderr=pipe, text=True
    )


def test_processes_that_start_together_compile_once_and_say_so(tmp_path):
    together = [start(tmp_path, "-c", FIRST_STEP) for _ in range(2)]
    outputs = [process.communicate() for process in together]
    later, quiet = start(tmp_path, "-c", FIRST_STEP).communicate()
    assert later.endswith(" []\n")
    assert [output for output, _ in outputs] == [later] * 2
    assert [errors.count("\n") for _, errors in outputs] == [1, 1]
    assert "compiling" in outputs[0][1]
    assert quiet == ""


def test_an_unwritable_cache_is_no_obstacle_and_the_install_is_not_written_to(tmp_path):
    import ludi_envs

    (blocked := tmp_path / "a file").touch()  # permissions would not stop root
    program = "import ludi_envs; print(ludi_envs.bistrio.score([1] * 9))"
    assert start(blocked / "cache", "-c", program).communicate()[0] == "50\n"
    assert not list(Path(ludi_envs.__file__).parent.rglob("*.nb[ic]"))
