import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

# The cache may be warm from other tests, so this notes the entries that are asked for.
NOTING = """
import os
from ludi_envs.io.cache import CacheFile
def read(self, read=CacheFile.read):
    with open(os.environ["NOTES"], "a") as notes:
        print(self._path.name, file=notes)
    return read(self)
CacheFile.read = read
"""
FIRST_STEPS = """
import gymnasium
for game, opponent in [("Bistrio", "random"), ("PictoRace", "random"), ("PictoRace", "expert")]:
    env = gymnasium.make(f"ludi_envs:{game}-v0", opponent=opponent)
    env.step(env.reset(seed=0)[1]["action_mask"].argmax())
"""
COMMANDS = (
    "tournament Bistrio optimal heuristic random --games 20 --workers 1",
    "train race-quick --out run --set n_timesteps=1 --set n_envs=16 --set evaluation.games=4",
)


def test_the_usual_first_uses_need_nothing_that_compile_did_not_make(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(NOTING)

    def entries_read_by(*arguments):
        (notes := tmp_path / "notes").unlink(missing_ok=True)
        variables = os.environ | {"PYTHONPATH": str(tmp_path), "NOTES": str(notes)}
        subprocess.run([sys.executable, *arguments], cwd=tmp_path, env=variables, check=True)
        return set(notes.read_text().split())

    made = entries_read_by("-m", "ludi_cli", "compile")
    assert entries_read_by("-c", FIRST_STEPS) - made == set()
    for command in COMMANDS:
        assert entries_read_by("-m", "ludi_cli", *command.split()) - made == set()


def test_an_unknown_game_and_an_unwritable_cache_are_named(ludi, tmp_path):
    assert "did you mean" in ludi("compile", "Bistro").stderr
    (tmp_path / "file").touch()
    done = ludi("compile", env=os.environ | {"LUDI_CACHE_DIR": str(tmp_path / "file" / "cache")})
    assert done.returncode == 2
    assert "LUDI_CACHE_DIR" in done.stderr
