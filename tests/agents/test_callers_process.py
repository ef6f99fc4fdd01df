"""A user's code in the caller's process, which stays the caller's."""

import copy
import importlib
import pickle
import sys
from pathlib import Path
from unittest import mock

import gymnasium as gym
import pytest

from cases import episode, write_files
from ludi_agents import make_agent
from ludi_agents.factory import builder_of
from ludi_agents.specs import parse_spec
from ludi_agents.user_code import generators
from ludi_agents.user_code.importing import load_class
from ludi_arena import evaluate
from ludi_envs import LudiWarning, make_game

GAME = make_game("Bistrio")
LATE = """
class Agent:
    def act(self, observation, action_mask):
        import twin
        return twin.N
"""
ENTERS_A_FOLDER = """
import os, pathlib
os.chdir(pathlib.Path(__file__).with_name("data"))
class Agent:
    def __init__(self): self.action = int(pathlib.Path("w").read_text())
    def act(self, observation, action_mask): return self.action
"""
DRAWS = "return rng.choice(list(action_mask.nonzero()[0]))"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    yield
    for name in ("twin", "mine", "mine.twin", "network"):
        sys.modules.pop(name, None)


def imported(name):
    importlib.invalidate_caches()
    return importlib.import_module(name)


def test_agents_of_one_name_get_their_own_modules_and_leave_the_callers():
    write_files(".", {"twin.py": "N = 0", "mine.py": ""})
    own = imported("twin"), imported("mine"), sys.modules["__main__"], Path.cwd(), sys.path.copy()
    for number in (1, 2):
        write_files(f"entry{number}", {"mine.py": LATE, "twin.py": f"N = {number}"})
    files = sorted(Path().rglob("*"))
    agents = [make_agent(f"entry{number}", GAME) for number in (1, 2)]
    agents += [*map(copy.deepcopy, agents), *pickle.loads(pickle.dumps(agents))]
    assert [agent.act(None, None) for agent in agents] == [1, 2] * 3
    assert {agent.__class__.__module__ for agent in agents} == {"mine"}
    assert own == (imported("twin"), imported("mine"), imported("__main__"), Path.cwd(), sys.path)
    assert sorted(Path().rglob("*")) == files


@pytest.mark.parametrize("is_callers_name", [False, True])
def test_classes_in_files_of_one_name_keep_their_relative_imports_and_pickle(is_callers_name):
    source = LATE.replace("import twin", "from . import twin") + "    __call__ = other = act"
    if is_callers_name:
        write_files(".", {"mine.py": ""})
        mine = imported("mine")
    for number in (1, 2):
        write_files(f"entry{number}", {"mine.py": source, "twin.py": f"N = {number}"})
    agents = [make_agent(f"entry{number}/mine.py:Agent", GAME) for number in (1, 2, 1)]
    assert agents[0].__class__ is agents[2].__class__
    assert (type(agents[0]).__name__ == "Agent") != is_callers_name
    assert {agent.__class__.__module__ for agent in agents} == {"mine"}
    agents += pickle.loads(pickle.dumps(agents))
    assert [agent.act(None, None) for agent in agents] == [1, 2, 1] * 2
    assert (agents[1](None, None), agents[1].other(None, None)) == (2, 2)
    if is_callers_name:
        assert imported("mine") is mine


@pytest.mark.parametrize("build", [make_agent, lambda spec, game: builder_of(spec, game)(0)])
def test_an_agent_that_enters_a_folder_as_it_is_built_leaves_the_callers(build):
    source = """
import os, pathlib
class Agent:
    def __init__(self): os.chdir(pathlib.Path(__file__).parent)
    def act(self, observation, action_mask): return int(pathlib.Path("w").read_text())
"""
    write_files("bot", {"mover.py": source, "w": "7"})
    here = Path.cwd()
    assert build("bot/mover.py:Agent", GAME).act(None, None) == 7
    assert Path.cwd() == here


def test_a_helper_is_shared_with_the_caller_until_it_is_edited():
    write_files(".", {"twin.py": "N = 1", "mine.py": LATE})
    twin, mine = imported("twin"), imported("mine")
    twin.N = 5
    assert make_agent("mine.py", GAME).act(None, None) == 5
    write_files(".", {"twin.py": "N = 2"})
    assert make_agent("mine.py", GAME).act(None, None) == 2
    assert (imported("twin"), imported("mine"), twin.N) == (twin, mine, 5)
    assert Path(twin.__cached__).exists()


def test_an_entry_named_like_a_library_leaves_that_alone():
    write_files(
        "subs", {"random.py": "import random\ndef act(o, m): return random.randrange(7, 8)"}
    )
    assert make_agent("subs/random.py", GAME).act(None, None) == 7


@pytest.mark.parametrize("start", ["", "src/", "entry/src/"])
def test_an_entrys_path_may_start_at_its_file_its_folder_or_the_callers(start):
    source = f"from pathlib import Path\ndef act(o, m): return int(Path('{start}w').read_text())"
    write_files("entry", {"src/a.py": source, "src/w": "7", "notes.md": ""})
    assert make_agent("entry", GAME).act(None, None) == 7


@pytest.mark.parametrize("spec", ["entry", "entry/a.py:Agent"])
def test_an_agent_stays_in_the_folder_that_its_import_enters_and_the_caller_does_not(spec):
    write_files("entry", {"a.py": ENTERS_A_FOLDER, "data/w": "7"})
    here = Path.cwd()
    assert (make_agent(spec, GAME).act(None, None), Path.cwd()) == (7, here)


def test_an_entry_finds_a_file_that_the_caller_has_made_since_its_import():
    source = "from pathlib import Path\ndef act(o, m): return int(Path('w').read_text())"
    write_files("entry", {"a.py": source})
    make_agent("entry", GAME)
    write_files(".", {"w": "7"})
    assert make_agent("entry", GAME).act(None, None) == 7


@pytest.mark.parametrize("is_imported", [False, True])
def test_a_network_is_an_ordinary_class_even_in_a_copy_of_its_file(is_imported):
    write_files(".", dict.fromkeys(["network.py", "run/network.py"], "class Net: pass"))
    if is_imported:
        imported("network")
    loaded = load_class(parse_spec("run/network.py:Net"))
    assert loaded is imported("network").Net is pickle.loads(pickle.dumps(loaded))


@pytest.mark.parametrize(
    "source",
    [
        f"from twin import rng\ndef act(observation, action_mask): {DRAWS}",
        f"def act(observation, action_mask):\n from twin import rng\n {DRAWS}",
        "import random\nclass Agent:\n rng = random.Random()\n def seed_game(self, seed): pass\n"
        f" def act(self, observation, action_mask):\n  rng = self.rng\n  {DRAWS}",
    ],
    ids=["at the top", "imported late", "in its class"],
)
def test_a_seed_fixes_the_generators_of_an_agents_modules(source):
    write_files(".", {"twin.py": "import numpy\nrng = numpy.random.default_rng()", "a.py": source})
    results = [evaluate("Bistrio", "a.py", 6, seed, regret=False) for seed in (1, 1)]
    assert results[0] == results[1]
    assert results[0]["forfeits"] == 0
    env = gym.make("Bistrio-v0", opponent="a.py")
    assert episode(env, 1) == episode(env, 1)


@pytest.mark.parametrize(
    ("is_own_process", "has_started", "is_seeded"),
    [(True, False, True), (False, True, True), (False, False, False)],
)
def test_cuda_is_seeded_wherever_that_leaves_the_callers_as_it_was(
    is_own_process, has_started, is_seeded, monkeypatch
):
    torch = mock.Mock(**{"cuda.is_initialized.return_value": has_started})
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setattr(generators, "_is_agents_process", is_own_process)
    with generators.global_generators_kept():
        generators.seed_global_generators(5)
    assert (mock.call(5) in torch.cuda.manual_seed_all.mock_calls) == is_seeded
    kept = torch.cuda.get_rng_state_all() if has_started else []
    torch.cuda.set_rng_state_all.assert_called_once_with(kept)


@pytest.mark.slow
def test_the_file_that_a_network_is_given_goes_with_its_model():
    pytest.importorskip("sb3_contrib")
    from ludi_agents.networks.user_classes import UserCode, in_folder

    write_files(".", {"network.py": "from torch.nn import ReLU as Mine", "data/w.pt": "weights"})
    options = {"activation_fn": "network.py:Mine", "more": {"files": ["data/w.pt", "word"]}}
    described = UserCode("MlpPolicy", options).save(Path("run"))
    Path("data/w.pt").unlink()
    given, word = in_folder(*described, Path("run").rename("moved"))[1]["more"]["files"]
    assert (Path(given).read_text(), word) == ("weights", "word")


def test_a_networks_data_goes_with_its_model_which_warns_of_a_namesake():
    pytest.importorskip("sb3_contrib")
    from ludi_agents.networks.user_classes import UserCode, warn_of_other_data

    source = "from torch.nn import ReLU as Mine\nPARTS = 'data', 'w.pt'"
    write_files(".", {"network.py": source, "data/w.pt": "weights", "data/unused.pt": ""})
    UserCode("MlpPolicy", {"activation_fn": "network.py:Mine"}).save(Path("run"))
    assert [path.name for path in Path("run/code/data").iterdir()] == ["w.pt"]
    warn_of_other_data(Path("run"))
    write_files(".", {"data/w.pt": "other weights"})
    with pytest.warns(LudiWarning, match="w.pt differs from the copy in run"):
        warn_of_other_data(Path("run"))
    with pytest.warns(LudiWarning, match="w.pt has changed since run was saved"):
        UserCode("MlpPolicy", {"activation_fn": "network.py:Mine"}).save(Path("run"))
