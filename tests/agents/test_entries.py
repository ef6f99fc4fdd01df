"""Finding the agent in a file, a folder or a zip."""

import pickle
import sys
import types
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from cases import write_files
from ludi_agents import make_agent
from ludi_agents.user_code import zips
from ludi_arena import evaluate
from ludi_envs import LudiError, make_game

GAME = make_game("Bistrio")
SEVEN = "def act(observation, action_mask): return 7"
CLASS = "class {}:\n def act(self, obs, mask): return {}\n"
LITTER = {
    "__MACOSX/hw (2)/._agent.py": "\0\5\x16",
    "hw (2)/.ipynb_checkpoints/agent-checkpoint.py": CLASS.format("Old", 1),
    "hw (2)/venv/pyvenv.cfg": "",
    "hw (2)/venv/bin/tool.py": CLASS.format("Tool", 1),
    "Thumbs.db": "",
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


def write_zip(files):
    with zipfile.ZipFile("entry.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return "entry.zip"


@pytest.mark.parametrize(
    "files",
    [
        {"me.py": "def clamp(a, b): return a\ndef choose(obs, legal): return 7"},
        {"me.py": CLASS.format("Base", 1) + CLASS.format("Mine(Base)", 7)},
        {"me.py": "agent = lambda o, m: 7"},
        {"me.py": "\ufeff" + CLASS.format("Élève", 7).replace("\n", "\r\n")},
        {"agent.py": SEVEN, "train.py": "def train(env, steps): ...\nraise SystemExit"},
        {"agent.py": SEVEN, "zips.py": "print 'no agent here'"},
        {"agent.py": "from net import N\n" + CLASS.format("A", "N"), "net.py": "N = 7"},
        {
            "src/a.py": "from src.b import N\n" + CLASS.format("A", "N"),
            "src/b.py": "N = 7",
            "x": "",
        },
        {"a.py": "from .b import N\n" + CLASS.format("A", "N"), "b.py": "N = 7"},
        {"a.py": CLASS.format("A", "int(open('data/w').read())"), "data/w": "7"},
        {"hw (2)/a.py": SEVEN, **LITTER},
    ],
)
@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_the_one_agent_of_a_folder_or_a_zip_is_found(files):
    write_files("entry", files)
    for spec in ("entry", write_zip(files)):
        assert make_agent(spec, GAME).act(None, None) == 7


def test_several_agents_are_listed_with_a_spec_that_chooses():
    files = {"a.py": CLASS.format("First", 7) + CLASS.format("Second", 2)}
    write_files("subs/entry", files)
    for spec in ("subs/entry", "subs/entry/a.py", write_zip(files)):
        with pytest.raises(LudiError, match=r"2 agents: a\.py:First, a\.py:Second") as caught:
            make_agent(Path(spec), GAME)
        choice = str(caught.value).partition("such as ")[2].partition(",")[0]
        assert choice.startswith(spec)
        assert make_agent(choice, GAME).act(None, None) == 7


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"../a.py": SEVEN}, "outside its folder"),
        ({"x\\..\\..\\a.py": SEVEN}, "outside its folder"),
        ({"/a.py": SEVEN}, "outside its folder"),
        ({"a.py": SEVEN, "w": "0" * 2000}, "limit of 1,000 bytes"),
        ({"work.ipynb": "{}"}, "export the notebook's agent"),
        ({"a.py": "class A:\n def act(self, o, m)"}, "SyntaxError.*line 2"),
    ],
)
def test_a_bad_zip_gets_its_cause(files, message, monkeypatch):
    monkeypatch.setattr(zips, "MAX_BYTES", 1000)
    with pytest.raises(LudiError, match=message):
        make_agent(write_zip(files), GAME)


def test_a_pickle_written_by_running_the_file_loads(monkeypatch):
    source = (
        "import pathlib, pickle\nclass Table: best = 7\nclass Agent:\n"
        " def __init__(self): self.table = pickle.loads(pathlib.Path('q.pkl').read_bytes())\n"
        " def act(self, o, m): return self.table.best"
    )
    write_files("entry", {"agent.py": source})
    with monkeypatch.context() as script:
        script.setitem(sys.modules, "__main__", main := types.ModuleType("__main__"))
        exec(source, vars(main))
        Path("entry/q.pkl").write_bytes(pickle.dumps(main.Table()))
    assert make_agent("entry", GAME).act(None, None) == 7


def test_a_function_plays_as_an_object_and_by_name():
    def bank(observation, action_mask):
        return np.array([[0]])

    Path("f.py").write_text("def bank(o, m): return 0\ndef other(o, m): return 1")
    results = [evaluate("Bistrio", a, 4, opponent=a, regret=False) for a in (bank, "f.py:bank")]
    assert [(r["share"], r["moves_per_game"], r["forfeits"]) for r in results] == [(0.5, 5, 0)] * 2
    for opponent in (bank, "f.py:bank"):
        env = gym.make("Bistrio-v0", opponent=opponent)
        env.reset(seed=0)
        assert [env.step(0)[2] for _ in range(5)] == [False] * 4 + [True]
