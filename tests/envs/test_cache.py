"""What is cached follows its source, survives damage, and is pruned."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest

from ludi_envs.io import cache
from ludi_envs.io.cache import CacheFile, cached_tables
from ludi_envs.io.sources import sources_of
from ludi_envs.jit import kernels

TOY = {
    "__init__": "",
    "numbers": "STEP = 1",
    "unrelated": "",
    "rules": """
from typing import NamedTuple
from ludi_envs.jit.compilation import inlined
from .numbers import STEP
class Rules(NamedTuple):
    players: int
@inlined
def idle_action(rules): return STEP
def build(): return {"step": [STEP]}
""",
    "shared": """
from ludi_envs.jit import interface
from ludi_envs.jit.compilation import compiled
@compiled
def idle(rules): return interface.idle_action(rules)
""",
    "__main__": """
from ludi_envs.io.cache import cached_tables
from ludi_envs.jit import interface
from toy import rules, shared
interface.provide(rules.Rules, rules)
print(shared.idle(rules.Rules(2)), cached_tables("toy", rules.build)["step"][0])
""",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LUDI_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    return tmp_path / "cache"


@pytest.mark.slow
def test_an_edit_behind_a_games_function_reaches_code_and_tables(tmp_path, folder):
    (toy := tmp_path / "toy").mkdir()
    for name, text in TOY.items():
        (toy / f"{name}.py").write_text(text)

    def run():
        command = [sys.executable, "-B", "-m", "toy"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        return done.stdout, "compiling" in done.stderr

    assert run() == ("1 1\n", True)
    (toy / "unrelated.py").write_text("STEP = 3")
    assert run() == ("1 1\n", False)
    (toy / "numbers.py").write_text("STEP = 2")
    assert run() == ("2 2\n", True)
    for path in folder.rglob("*.nbc"):
        whole = path.read_bytes()
        path.write_bytes(whole[:500] + bytes(500) + whole[1000:])
    assert run() == ("2 2\n", True)


@pytest.mark.bounds
def test_bounds_are_checked_when_asked_and_only_then():
    rows = np.arange(4)
    try:
        kernels.write_agent_keys(rows[:2], rows, rows, np.empty(4, np.int64))
    except IndexError:
        assert os.environ["NUMBA_BOUNDSCHECK"] == "1"
    else:
        assert "NUMBA_BOUNDSCHECK" not in os.environ


def test_a_games_sources_reach_its_layout_and_its_scoring():
    assert "ludi_envs.observation" in sources_of("ludi_envs.race.observation")
    assert "ludi_envs.bistrio.shapes" in sources_of("ludi_envs.bistrio.game")


def test_another_numba_makes_another_entry(folder, monkeypatch):
    CacheFile(folder, "a", ".nbc", ["cases"]).write(b"code")
    assert CacheFile(folder, "a", ".nbc", ["cases"]).read() == b"code"
    monkeypatch.setattr("numba.__version__", "9.9")
    monkeypatch.setattr(cache, "_version", cache._version.__wrapped__)
    assert CacheFile(folder, "a", ".nbc", ["cases"]).read() is None


def test_damaged_tables_are_rebuilt(folder):
    builds = []

    def build():
        builds.append(1)
        return {"a": np.arange(500)}

    build.__module__ = "cases"

    def table():
        return cached_tables("t", build)["a"].tolist()

    assert table() == table() == list(range(500))
    assert len(builds) == 1
    (path,) = (folder / "tables").iterdir()
    whole = path.read_bytes()
    for damaged in (whole[:100], whole[:1000] + b"\xff" + whole[1001:], b""):
        path.write_bytes(damaged)
        assert table() == list(range(500))
    assert len(builds) == 4


def test_old_versions_and_long_unused_entries_are_pruned(folder):
    folder.mkdir()
    ages = {f"a.{day}.nbc": day for day in range(1, 20)}
    ages |= {"b.0.nbc": 2, "c.0.nbc": cache.DAYS_KEPT + 1, "notes.txt": 400}
    for name, days in ages.items():
        (folder / name).touch()
        os.utime(folder / name, (time.time() - days * 86_400,) * 2)
    CacheFile(folder, "a", ".nbc", ["cases"]).write(b"code")
    kept = {f"a.{day}.nbc" for day in range(1, cache.VERSIONS_KEPT)} | {"b.0.nbc", "notes.txt"}
    assert {path.name for path in folder.iterdir()} & set(ages) == kept
