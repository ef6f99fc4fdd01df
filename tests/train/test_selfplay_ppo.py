import ast
import re
import runpy
from pathlib import Path

import pytest
import torch

SCRIPT = Path(__file__).parents[2] / "train" / "selfplay_ppo.py"
TINY = ["--steps=64", "--num-envs=4", "--rollout=8", "--eval-games=3"]


def run(monkeypatch, *arguments):
    monkeypatch.setattr("sys.argv", [str(SCRIPT), *TINY, *map(str, arguments)])
    with torch.random.fork_rng(devices=[]):
        runpy.run_path(str(SCRIPT), run_name="__main__")


@pytest.mark.parametrize("game", [[], ["--env=Bistrio-v0", "--players=3"]])
def test_it_trains_repeatably_and_measures_its_network(game, monkeypatch, capsys, tmp_path):
    for name, steps in (("a", 64), ("b", 64), ("c", 32)):
        run(monkeypatch, *game, "--steps", steps, "--save", tmp_path / name)
    assert re.search(r"share against random: [\d.]+% in \d+ games\n$", capsys.readouterr().out)
    a, b, c = (torch.load(tmp_path / name)["actor.weight"] for name in "abc")
    assert torch.equal(a, b)
    assert not torch.equal(a, c)


def test_bad_settings_are_one_line(monkeypatch):
    with pytest.raises(SystemExit, match="error: players must be"):
        run(monkeypatch, "--players=9")


def test_a_file_that_cannot_be_saved_is_refused_before_training(monkeypatch, capsys, tmp_path):
    with pytest.raises(SystemExit):
        run(monkeypatch, "--save", tmp_path / "missing" / "weights.pt")
    printed = capsys.readouterr()
    assert (printed.out, "folder that exists" in printed.err) == ("", True)


def test_a_lone_player_is_measured_by_its_return(monkeypatch, capsys):
    run(monkeypatch, "--env=Bistrio-v0", "--players=1")
    assert re.search(r"mean return: [\d.]+ in 3 games\n$", capsys.readouterr().out)


def test_it_imports_only_the_public_interface():
    imports = [
        n for n in ast.parse(SCRIPT.read_text("utf-8")).body if isinstance(n, ast.ImportFrom)
    ]
    assert {node.module for node in imports if "ludi" in node.module} == {"ludi_arena", "ludi_envs"}
