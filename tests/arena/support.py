import json
import time
from pathlib import Path

ENTRANTS = Path(__file__).with_name("entrants.py")


def spec(name):
    return f"{ENTRANTS}:{name}"


def records(folder):
    """A folder's games, without their timings."""
    lines = (folder / "games.jsonl").read_text().splitlines()
    return [{k: v for k, v in json.loads(line).items() if k != "seconds"} for line in lines]


def untimed(results):
    return {key: value for key, value in results.items() if key != "timings"}


def stored(folder):
    return untimed(json.loads((folder / "results.json").read_text()))


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def logged(path):
    """The worker's and its parent's process ids, for each game that a `Gated` entrant began."""
    lines = path.read_text().splitlines() if path.exists() else []
    return [tuple(map(int, line.split())) for line in lines]
