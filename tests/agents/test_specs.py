import gymnasium as gym
import pytest

from cases import episode
from ludi_agents import make_agent
from ludi_agents.specs import Spec, parse_spec
from ludi_envs import LudiError, make_aec, make_game

GAME = make_game("Bistrio")
AGENT = """
import dataclasses
import numpy as np
import helper

@dataclasses.dataclass
class Agent:
    seed: "int"
    style: str = "calm"

    def __post_init__(self):
        self.number, self.rng = helper.NUMBER, np.random.default_rng(self.seed)

    def act(self, observation, action_mask):
        return self.rng.choice(np.flatnonzero(action_mask))
"""


def entry(folder, number=0, source=AGENT):
    folder.mkdir(exist_ok=True)
    (folder / "helper.py").write_text(f"NUMBER = {number}")
    (folder / "agent.py").write_text(source)
    return f"{folder}/agent.py:Agent"


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        ("mcts( simulations = 1_000 )", Spec("mcts", None, {"simulations": 1000})),
        (
            'dqn.py:Agent(weights="s(3).pt", a=[1, -2.5])',
            Spec("dqn.py", "Agent", {"weights": "s(3).pt", "a": [1, -2.5]}),
        ),
        (
            "my.module:Outer.Inner(greedy=true, mode=fast)",
            Spec("my.module", "Outer.Inner", {"greedy": True, "mode": "fast"}),
        ),
        ("C:\\runs\\agent.py:A", Spec("C:\\runs\\agent.py", "A", {})),
        ("C:\\runs\\first", Spec("C:\\runs\\first", None, {})),
        ("runs/copy (2)", Spec("runs/copy (2)", None, {})),
    ],
)
def test_parsing(text, spec):
    assert parse_spec(text) == spec == parse_spec(str(spec))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("heuristik", "did you mean 'heuristic'"),
        ("random(depth=2)", "takes no options"),
        ("mcts(400)", "name=value"),
        ("mcts(simulations=4", "name=value"),
        ("mcts(simulations=1, simulations=2)", "each once"),
        ("mcts(simulations=__import__('os').getpid())", "cannot read the options"),
        ("missing.py:Agent", "no file"),
        ("runs/missing", "there is no"),
        ("no_such_module:Agent", "ModuleNotFoundError"),
        ("fractions:Fraction", "no act"),
        ("", "is text"),
    ],
)
def test_bad_specs(spec, message):
    with pytest.raises(LudiError, match=message):
        make_agent(spec, GAME)


def test_files_of_one_name_and_their_helpers_do_not_collide(tmp_path):
    specs = [entry(tmp_path / f"élève {number}", number) for number in range(20)]
    assert [make_agent(spec, GAME).number for spec in specs * 2] == [*range(20)] * 2


def test_a_class_gets_its_options_and_the_seed_that_it_names(tmp_path):
    agent = make_agent(entry(tmp_path) + "(style='bold')", GAME, seed=5)
    assert (agent.seed, agent.style) == (5, "bold")
    with pytest.raises(LudiError, match="did you mean 'style'"):
        make_agent(entry(tmp_path) + "(stile='bold')", GAME)
    with pytest.raises(LudiError, match="did you mean 'Agent'"):
        make_agent(entry(tmp_path) + "s", GAME)


@pytest.mark.parametrize(
    ("source", "message"), [("def (", "SyntaxError"), ("raise SystemExit(3)", "SystemExit")]
)
def test_a_broken_file_is_one_line(tmp_path, source, message):
    with pytest.raises(LudiError, match=f"^cannot load .*{message}.*$"):
        make_agent(entry(tmp_path, source=source), GAME)


def test_an_environments_seed_fixes_a_users_opponent(tmp_path):
    env = gym.make("PictoRace-v0", opponent=entry(tmp_path), max_turns=5)
    assert episode(env, 1) == episode(env, 1)


def test_any_form_of_a_game_will_do():
    for env in (gym.make("PictoRace-v0"), gym.make_vec("PictoRace-v0"), make_aec("PictoRace-v0")):
        assert make_agent("Heuristic", env).game.id == "PictoRace-v0"
    with pytest.raises(LudiError, match="needs a Ludi environment"):
        make_agent("random", gym.make("FrozenLake-v1"))


def test_a_module_here_comes_before_one_beside_an_earlier_agent(tmp_path, monkeypatch):
    for name in ("elsewhere", "here"):
        entry(tmp_path / name)
        (tmp_path / name / "twice_named.py").write_text(f"class A:\n act, home = print, {name!r}")
    make_agent(entry(tmp_path / "elsewhere"), GAME)
    monkeypatch.chdir(tmp_path / "here")
    assert make_agent("twice_named:A", GAME).home == "here"
