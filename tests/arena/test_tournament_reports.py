import csv
import json
import random
import re
import shutil
from html.parser import HTMLParser

import pytest

from arena.support import spec
from ludi_arena import run_tournament
from ludi_arena.output.reports import write_reports
from ludi_cli.arena_printing import print_tournament
from ludi_envs import LudiError
from ludi_envs.records import read_record, replay

REPORTS = ("results.json", "standings.csv", "report.html")
AGENTS = {
    "<script>alert(1)</script>": "heuristic",
    '=1+1,"x"': "heuristic",
    "[bold]Zoé[/red]": spec("Faulty(how=raises)"),
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    run_tournament("bistrio", AGENTS, games=20, workers=1, out=folder)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy", ignore=shutil.ignore_patterns(*REPORTS))


def test_reports_are_rebuilt_from_the_records_in_any_order(original, folder):
    lines = (folder / "games.jsonl").read_bytes().splitlines(keepends=True)
    random.Random(0).shuffle(lines)
    (folder / "games.jsonl").write_bytes(b"".join(lines))
    write_reports(folder)
    for name in REPORTS:
        texts = [(place / name).read_text("utf-8") for place in (folder, original)]
        assert len({re.sub(r"--game \d+", "", text) for text in texts}) == 1


def test_an_entrants_section_leads_to_games_that_it_lost(original):
    sections = (original / "report.html").read_text("utf-8").split("<details")[1:]
    standings = json.loads((original / "results.json").read_text())["standings"]
    for section, row in zip(sections, standings, strict=True):
        numbers = re.findall(r"ludi replay \. --game (\d+)", section)
        assert numbers
        for record in (read_record(original / "games.jsonl", int(n)) for n in numbers):
            assert record["result"]["shares"][record["seats"].index(row["name"])] == 0


def test_names_stay_text_and_the_page_needs_no_other_file(original):
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((original / "report.html").read_text(encoding="utf-8"))
    assert set(AGENTS) <= set(texts)
    assert not [tag for tag, keys in tags if tag == "script" or keys.keys() & {"src", "href"}]
    assert any("KeyError: '<b>" in text for text in texts)
    with (original / "standings.csv").open(encoding="utf-8") as file:
        names = {row["name"] for row in csv.DictReader(file)}
    assert names == {f"'{name}" if name.startswith("=") else name for name in AGENTS}


def test_the_terminal_calls_out_forfeits_and_ties(folder, capsys):
    results = write_reports(folder)
    results["forfeits"][0]["first_reason"] += "\x1b[2J"
    print_tournament(results, folder)
    text = capsys.readouterr().out
    assert "[bold]Zoé[/red] forfeited 40 games (error)" in text
    assert text.count("cannot be told apart") == 1
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda line: line[:50] + b"\n", "line 1: this line is not a whole game record"),
        (lambda line: line * 2, "line 2: this game is recorded twice"),
        (lambda line: line.replace(b'"seed":0', b'"seed":1'), "no part of this tournament"),
        (lambda line: line.replace(b'"deal":0', b'"deal":"0"'), "this record is damaged"),
        (lambda line: line.replace(b'"format":1', b'"format":2'), "a newer release"),
    ],
)
def test_a_damaged_record_is_named(folder, damage, message):
    first, *rest = (folder / "games.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "games.jsonl").write_bytes(b"".join([damage(first), *rest]))
    with pytest.raises(LudiError, match=message):
        write_reports(folder)


@pytest.mark.parametrize("kept", [1, 3, 33])
def test_an_unfinished_tournament_is_reported_as_such(folder, kept):
    lines = (folder / "games.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "games.jsonl").write_bytes(b"".join(lines[:kept]) + b"\0" * 99)
    results = write_reports(folder)
    assert (results["games"], results["finished"]) == (kept, False)


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}'])
def test_a_damaged_plan_is_named(folder, text):
    (folder / "tournament.json").write_text(text)
    with pytest.raises(LudiError, match=r"tournament\.json is damaged"):
        write_reports(folder)


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("actions", lambda actions: actions[:-1], "do not lead to its result"),
        ("actions", lambda actions: [*actions, 0], "the game is over"),
        ("throws", lambda throws: throws[:-1], "does not fit its throws"),
        ("throws", lambda throws: ["777777777", *throws], "nine faces or dashes"),
        ("result", lambda result: result | {"shares": [0.25, 0.75]}, "do not lead to its result"),
    ],
)
def test_a_record_that_was_changed_does_not_replay(original, key, change, message):
    record = read_record(original / "games.jsonl", 0)
    with pytest.raises(LudiError, match=message):
        replay(record | {key: change(record[key])})
