"""An agent is its code, the modules and data that it loads, and its options."""

import sys
from pathlib import Path

import pytest

from cases import write_files
from ludi_agents import make_agent
from ludi_agents.user_code.identity import changes, identify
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


def test_options_count_but_its_place_its_output_and_other_files_do_not():
    before = identify(SPEC, GAME)
    assert changes(before, identify(SPEC.replace(")", ", extra=1)"), GAME, before))
    write_files("one", {"notes.md": "2", "moves.log": "2"})
    Path("one").rename("two")
    assert changes(before, identify(SPEC.replace("one", "two"), GAME, before)) == []
