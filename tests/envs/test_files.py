import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ludi_envs import LudiError, make_game
from ludi_envs.configs import read_assignments
from ludi_envs.io.documents import read_file
from ludi_envs.io.user_files import MAX_BYTES

TEXT = "name: café\nsteps: 1e6\nnested:\n  rate: 3e-4\n  tiles: [04, 10]\n"
DATA = {"name": "café", "steps": 1_000_000, "nested": {"rate": 0.0003, "tiles": ["04", 10]}}
BOMB = "a0: &a0 [1, 1]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 9)}]\n" for i in range(12)
)


@pytest.fixture
def read(tmp_path):
    def write_and_read(content):
        path = tmp_path / "my fichier é.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_file(path).data

    return write_and_read


@pytest.mark.parametrize(
    "content",
    [
        *(
            TEXT.encode(encoding)
            for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
        ),
        TEXT.encode("utf-32"),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", " \t \n"),
        TEXT.replace("1e6", "1_000_000"),
        TEXT.replace("1e6", "!!float 1E+6"),
        "---\n" + TEXT + "...\n",
        "nested: {<<: {rate: 3e-4, tiles: 0}, tiles: [04, 10]}\nname: café\nsteps: 1e6",
        json.dumps(DATA, indent="\t"),
    ],
)
def test_files_as_people_save_them(read, content):
    assert repr(sorted(read(content).items())) == repr(sorted(DATA.items()))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a: 1\nb: 2\na: 3\n", "line 3: duplicate key 'a'"),
        ('{"a": 1,\n "a": 2}', "line 2: duplicate key"),
        ("a:\n\tb: 2\n", "line 2: .*tab"),
        ("a: 1\nrate: 0,001\n", "line 2: 0,001 has a comma"),
        ("a: {rate: 0,001}\n", "line 1: .*decimal comma"),
        ("a: 1\nb: [1, 2\nc: 3", "line 3: not valid YAML"),
        ("tiles: [00, *]", "put \\* in quotes"),
        ("a: !!python/object/apply:os.getcwd []", "only plain data"),
        ("a: 1\n---\na: 2\n", "line 2: a second document"),
        ("a: &a [*a]", "names no earlier value"),
        pytest.param(BOMB, "aliases expanded", id="aliases"),
        pytest.param("[" * 200_000, "(levels deep|nesting depth)", id="nesting"),
        pytest.param("[" * 40 + "]" * 40, "32 levels deep", id="depth"),
        pytest.param("#" * (MAX_BYTES + 1), "larger than the limit", id="size"),
        (b"PK\x03\x04\x01\x02", "not a text file"),
    ],
)
def test_faults_get_the_file_the_line_and_the_cause(read, content, message):
    with pytest.raises(LudiError, match=f"my fichier é.yaml.*{message}"):
        read(content)


def test_an_error_is_placed_by_its_key_and_not_by_its_words(tmp_path):
    (tmp_path / "a.yaml").write_text("rules:\n  players: 2\n  variant: players\n")
    document = read_file(tmp_path / "a.yaml")
    with pytest.raises(LudiError, match="line 3: unknown variant"), document.placing("rules"):
        make_game("Bistrio", **document.data["rules"])
    with pytest.raises(LudiError, match="line 1: too many"), document.placing("rules"):
        raise LudiError("too many players")


@given(content=st.binary(max_size=40) | st.text("ab01:-,[]{}&*!<?|>'\"#\n \t", max_size=30))
def test_any_content_is_read_or_refused(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    try:
        json.dumps(read_file(path).data)
    except LudiError as error:
        assert "any.yaml" in str(error)  # noqa: PT017


def test_a_tile_set_from_a_file_in_the_home_folder(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    bag = ["00", "01", "10", "*"] * 8
    for text in (
        "tiles: [" + ", ".join(bag).replace("*", '"*"') + "]",
        "00 01 10 *\r\n" * 8,
        "* 00, 01, 10\n" * 8,
    ):
        (tmp_path / "bag é.txt").write_text(text, "utf-16")
        assert sorted(
            make_game("PictoRace", variant="small", tiles="~/bag é.txt").options["tiles"]
        ) == sorted(bag)


def test_values_on_the_command_line():
    given_values = ["a=1e3", "b.c=[1, x]", "d=mcts(a=1, b=2)", "e=False", "f=C:\\runs\\a #1"]
    expected = {
        "a": 1000,
        "b.c": [1, "x"],
        "d": "mcts(a=1, b=2)",
        "e": False,
        "f": "C:\\runs\\a #1",
    }
    assert read_assignments(given_values) == expected
    with pytest.raises(LudiError, match="key=value"):
        read_assignments(["players"])
