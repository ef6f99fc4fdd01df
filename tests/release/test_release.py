import base64
import json
import lzma
import re
import zipfile

import gymnasium as gym
import pytest

import ludi_envs
from ludi_train.config import load_config
from release import interface
from release.playthroughs import AGENTS, playthroughs, without_comments
from release.readers import READERS
from release.support import RELEASES, assert_holds, ludi, read_json, working_copy

SPECS = {("0.1.0", "pretrained"): "pretrained(version=1)"}


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.mark.parametrize("name", READERS)
def test_a_released_file_gives_what_it_gave(release, name, tmp_path):
    now = READERS[name](working_copy(release, tmp_path / "copy"))
    released = read_json(release / "expected" / f"{name}.json")
    assert_holds(json.loads(json.dumps(now)), released, name)


@pytest.mark.filterwarnings("ignore:.*was trained on other rules")
@pytest.mark.parametrize(("env_id", "agent"), [(i, a) for i in AGENTS for a in AGENTS[i]])
def test_a_seed_deals_and_a_yardstick_plays_as_released(release, env_id, agent):
    released = (release / "expected" / "playthroughs" / f"{env_id}-{agent}.txt").read_text("utf-8")
    now = playthroughs(env_id, agent, SPECS.get((release.name, agent)))
    assert without_comments(now) == without_comments(released)


@pytest.mark.filterwarnings("ignore:.*was trained on other rules")
@pytest.mark.parametrize("env_id", AGENTS)
def test_pretrained_keeps_its_moves_where_no_newer_model_ships(release, env_id):
    def games(text):
        kept = (game for game in text.split("\n\n") if "set_aside" not in game)
        return [without_comments(game) for game in kept]

    path = release / "expected" / "playthroughs" / f"{env_id}-pretrained.txt"
    assert games(playthroughs(env_id, "pretrained")) == games(path.read_text("utf-8"))


def test_a_call_that_fitted_a_released_signature_still_fits(release):
    for name, released in read_json(release / "expected" / "signatures.json").items():
        now = interface.parameters(name)
        defaults = {parameter: default for parameter, _, default in now}
        for place, (parameter, kind, default) in enumerate(released):
            if kind.startswith("VAR_"):
                assert kind in [each[1] for each in now], name
                continue
            assert parameter in defaults, f"{name} has lost {parameter}"
            assert default in ("required", defaults[parameter]), f"{name}: {parameter}"
            if kind != "KEYWORD_ONLY":
                assert now[place][:2] == [parameter, kind], name
        needed = {each[0] for each in now if each[2] == "required" and "VAR_" not in each[1]}
        assert needed <= {each[0] for each in released if each[2] == "required"}, name


def test_no_flag_is_lost(release):
    for command, released in read_json(release / "expected" / "flags.json").items():
        assert set(released) <= set(interface.flags(command)), command


def test_the_ids_the_error_and_the_shipped_configs_keep_their_names():
    ids = {name for name, spec in gym.registry.items() if "ludi" in str(spec.entry_point)}
    assert ids >= set(AGENTS)
    assert issubclass(ludi_envs.LudiError, ValueError)
    for name in interface.TRAINING_CONFIGS:
        assert load_config(name).make_game().options
    assert "picto-race" in ludi("list", "configs")


def test_no_file_holds_a_path_of_the_machine_that_wrote_it(release):
    for path in release.rglob("*.*"):
        content = path.read_bytes()
        if path.suffix == ".xz":
            content = lzma.decompress(content)
        elif zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                content = b"".join(map(archive.read, archive.namelist()))
        pickles = map(base64.b64decode, re.findall(rb'":serialized:": "(.*?)"', content))
        pattern = rb"/(home|root|Users|work|tmp|usr|opt)/|site-packages"
        assert not re.search(pattern, content + b"".join(pickles)), path
