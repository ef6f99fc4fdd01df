"""An agent is its code, the modules and data that it loads, and its options."""

import sys
from pathlib import Path

import pytest

from cases import write_files
from ludi_agents import make_agent
from ludi_agents.user_code.identity import changes, completed, identify, reidentify
from ludi_envs import make_game

GAME = make_game("Bistrio")
SPEC = 'one/agent.py:Agent(weights="one/w.txt")'
FILES = {
    "agent.py": """
from pathlib import Path
import parts

TABLE = int((Path(__file__).parent / ("table" + ".dat")).read_text())

class Agent:
    def __init__(self, weights, extra=0):
        self.weights, self.extra = weights, extra

    def act(self, observation, action_mask):
        Path(__file__).with_name("moves.log").write_text(str(observation))
        return 1 + parts.N + TABLE + int(Path(self.weights).read_text()) + self.extra
""",
    "parts.py": "N = 1",
    "table.dat": "1",
    "w.txt": "1",
    "notes.md": "1",
}


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    write_files("one", FILES)


@pytest.mark.parametrize("name", ["agent.py", "parts.py", "table.dat", "w.txt"])
def test_an_edit_to_any_part_makes_another_agent_which_plays_at_once(name):
    before = identify(SPEC, GAME)
    assert make_agent(SPEC, GAME).act(None, None) == 4
    write_files("one", {name: FILES[name].replace("1", "2")})
    assert make_agent(SPEC, GAME).act(None, None) == 5
    (cause,) = changes(before, identify(SPEC, GAME, before))
    assert cause.endswith(f"{name} has changed")


def test_an_edit_to_what_the_import_read_in_a_thread_plays_at_once():
    source = """
import concurrent.futures, pathlib
with concurrent.futures.ThreadPoolExecutor(1) as threads:
    ACTION = int(threads.submit(pathlib.Path("W".lower()).read_text).result())
def act(observation, action_mask): return ACTION
"""
    for action in (1, 2):
        write_files("threaded", {"a.py": source, "w": str(action)})
        assert make_agent("threaded", GAME).act(None, None) == action


def test_options_count_but_its_place_its_output_and_other_files_do_not():
    before = identify(SPEC, GAME)
    assert changes(before, identify(SPEC.replace(")", ", extra=1)"), GAME, before))
    write_files("one", {"notes.md": "2", "moves.log": "2"})
    Path("one").rename("two")
    assert changes(before, identify(SPEC.replace("one", "two"), GAME, before)) == []


def test_a_folder_is_all_its_files_but_for_litter_and_output():
    spec = 'one(weights="w.txt")'
    before = identify(spec, GAME)
    write_files("one", {"moves.log": "2", ".DS_Store": "", "cup/tournament.json": ""})
    assert changes(before, identify(spec, GAME, before)) == []
    Path("one/notes.md").rename("one/read.md")
    assert changes(before, identify(spec, GAME)) == ["notes.md is gone", "read.md is new"]
    assert changes(before, identify(spec, GAME, before)) == ["notes.md is gone"]  # it is never read


def test_an_identity_of_the_first_rule_knows_only_what_was_opened():
    spec = 'one(weights="w.txt")'
    stored = identify(spec, GAME, {"agent": "", "named": {}, "opened": {}})
    assert stored.keys() == {"agent", "named", "opened"}
    write_files("one", {"notes.md": "2", "more.txt": "1", "table.dat": "2"})
    assert changes(stored, identify(spec, GAME, stored)) == ["table.dat has changed"]


def test_looking_again_runs_no_code_and_knows_what_the_agent_has_written_since():
    source = """
import itertools, pathlib
turns = itertools.count()
def act(observation, action_mask):
    pathlib.Path(f"{(turn := next(turns))}.log").touch()
    return turn
"""
    write_files("counter", {"a.py": source})
    before, agent = identify("counter", GAME), make_agent("counter", GAME)
    first = agent.act(None, None)
    assert changes(before, reidentify("counter", before)) == []
    assert make_agent("counter", GAME).act(None, None) == first + 1


def test_new_data_counts_in_the_callers_process_only_if_the_agent_reads_it():
    source = """
import itertools, pathlib, sqlite3
WEIGHTS = [path.read_text() for path in pathlib.Path().glob("*.ckpt")]
turns = itertools.count()
def act(observation, action_mask):
    database = sqlite3.connect(f"{next(turns)}.db")
    database.execute("create table if not exists t (a)")
    database.close()
    return 0
"""
    write_files("logger", {"a.py": source})
    stored = identify("logger", GAME)
    make_agent("logger", GAME).act(None, None)
    stored = completed(stored, reidentify("logger", stored))
    assert sorted(path.name for path in Path("logger").glob("*.db")) == ["0.db", "1.db"]
    assert changes(stored, identify("logger", GAME, stored)) == []
    write_files("logger", {"helper.py": "", "1.ckpt": ""})
    stored = completed(stored, reidentify("logger", stored))
    now = identify("logger", GAME, stored)
    assert changes(stored, now) == ["1.ckpt is new", "helper.py is new"]
