"""Caches and compilation, seen from new processes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

FIRST_STEP = """
import sys, gymnasium
env = gymnasium.make("ludi_envs:Bistrio-v0", render_mode="rgb_array")
env.reset(seed=0)
env.step(0)
heavy = ("torch", "PIL", "pygame", "matplotlib", "scipy.linalg")
print([name for name in heavy if name in sys.modules])
"""
# Says whether this process did the work. It works long enough for the other to arrive meanwhile.
COUNTED = """
import pathlib, sys, time
from ludi_envs.jit import compiler
from ludi_envs.randomness import derive
build = compiler.Compiled._build
def counted(self, signature):
    print("built")
    while len(list(pathlib.Path(sys.argv[1]).glob("ready-*"))) < 2:
        time.sleep(0.01)
    time.sleep(0.5)
    return build(self, signature)
compiler.Compiled._build = counted
pathlib.Path(sys.argv[1], "ready-" + sys.argv[2]).touch()
print(derive(1, 2))
"""
ENTRY_NAMES = """
{}
import ludi_envs
from ludi_agents import make_agent
from ludi_envs.io.cache import CacheFile
read = CacheFile.read
CacheFile.read = lambda self: print(self._path.name) or read(self)
game = ludi_envs.make_game("PictoRace")
state = game.start(__import__("numpy").random.default_rng(0))
make_agent("expert(nodes=10)", game).act(game.observe(state), game.mask(state))
"""


def start(program, *arguments, cache=None):
    variables = dict(os.environ)
    if cache:
        variables["LUDI_CACHE_DIR"] = str(cache)
        variables.pop("NUMBA_CACHE_DIR", None)
    pipe, command = subprocess.PIPE, [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.Popen(command, env=variables, stdout=pipe, stderr=pipe, text=True)


def test_processes_that_start_together_compile_once_between_them(tmp_path):
    together = [start(COUNTED, tmp_path, name, cache=tmp_path) for name in "ab"]
    (first, said), (second, _) = sorted(
        (process.communicate() for process in together), key=lambda each: -len(each[0])
    )
    assert first == f"built\n{second}"
    assert said == "ludi: compiling for first use; later runs start at once\n"
    assert start(COUNTED, tmp_path, "c", cache=tmp_path).communicate() == (second, "")


def test_a_later_first_step_is_silent_and_imports_nothing_heavy():
    start(FIRST_STEP).communicate()
    assert start(FIRST_STEP).communicate() == ("[]\n", "")


def test_what_is_cached_does_not_depend_on_the_order_of_imports():
    imports = "", "import ludi_agents.race.evaluator"
    plain, after = (
        set(start(ENTRY_NAMES.format(each)).communicate()[0].split()) for each in imports
    )
    assert any("alpha_beta" in name for name in plain)
    assert plain == after


def test_an_unwritable_cache_is_no_obstacle_and_the_install_is_not_written_to(tmp_path):
    import ludi_envs

    (blocked := tmp_path / "a file").touch()  # permissions would not stop root
    program = "from ludi_envs.jit.bits import nth_bit; print(nth_bit(10, 1))"
    assert start(program, cache=blocked / "cache").communicate()[0] == "3\n"
    assert not list(Path(ludi_envs.__file__).parent.rglob("*.nb[ic]"))


def test_the_cache_folder_is_known_without_the_compiler():
    program = "import sys, ludi_envs.io.cache; print('numba' in sys.modules)"
    assert start(program).communicate() == ("False\n", "")
