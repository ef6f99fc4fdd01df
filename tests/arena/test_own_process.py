"""An entry's own process looks like `python agent.py` in a private copy, and leaves nothing."""

import contextlib
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil
import pytest

from arena.support import records, wait_for
from cases import write_files
from ludi_agents.user_code.file_log import Use
from ludi_arena import run_tournament
from ludi_arena.faults import Overtime
from ludi_arena.workers import private_copy
from ludi_arena.workers.clock import DEADLINE, MoveClock, Timeouts
from ludi_envs import LudiError
from ludi_envs.io.scratch import scratch_folder
from ludi_envs.randomness import evaluation_deals
from ludi_envs.seating import global_seed

AT_HOME = """
import glob, multiprocessing, os, pathlib, sqlite3, sys
from concurrent.futures import ThreadPoolExecutor
HERE = pathlib.Path(__file__).parent

def banks(): return 0

def act(observation, action_mask):
    assert (__name__, str(HERE), str(HERE) in sys.path) == ("agent", os.getcwd(), True)
    assert os.path.exists(os.path.join("shared", "deep", "table.txt"))
    assert len(glob.glob("sha" + "red/*.txt")) == 1
    assert ThreadPoolExecutor(1).submit(pathlib.Path("..", "UP".lower()).read_text).result()
    with open("marks" + ".csv", "a+") as marks:
        marks.seek(0)
        assert marks.read().startswith("marks")
        marks.write("mine")
    (HERE / "w.txt").write_text((HERE / "w.txt").read_text() + "more")
    sqlite3.connect(HERE / "own.db").execute("create table if not exists t (a)")
    if not hasattr(act, "has_spawned"):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            act.has_spawned = pool.apply(banks) == 0
    return 0
"""
BANKS = "def act(observation, action_mask): return 0\n"
LATE = """
def act(observation, action_mask):
    import helper
    return helper.rng.choice(action_mask.nonzero()[0])
"""
STARTS_A_CHILD = """
import os, pathlib, subprocess, sys
command = [sys.executable, "-c", "import time; time.sleep(300)"]
child = subprocess.Popen(command, start_new_session=True)
def act(observation, action_mask):
    pathlib.Path({note!r}).write_text(f"{{os.getpid()}} {{child.pid}}")
    sum(range(10**15))
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "class").mkdir()
    monkeypatch.chdir(tmp_path / "class")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def compete(out, **settings):
    settings = {"entries": "subs", "games": 2, "rounds": 1, "workers": 1, **settings}
    return run_tournament("Bistrio", ["random"], out=out, **settings)


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["subs/ann", "subs"], ids=["a folder", "a lone file"])
def test_an_entry_reads_the_teachers_files_and_changes_no_original(folder, tmp_path):
    write_files(folder, {"agent.py": AT_HOME, "w.txt": "1", "own.db": ""})
    shared = {"shared/deep/table.txt": "", "shared/a.txt": "", "../up": "1"}
    write_files(".", {"marks.csv": "marks", **shared})
    before = contents(".")
    assert compete(tmp_path / "cup")["forfeits"] == []
    assert contents(".") == before
    write_files(".", {"marks.csv": "marks of more students", "../up": "2", f"{folder}/w.txt": "2"})
    with pytest.raises(LudiError, match=r"\(\S+ has changed, \S+ has changed\)") as refusal:
        compete(tmp_path / "cup", resume=True)
    assert all(name in str(refusal.value) for name in ("up has", "w.txt has"))


@pytest.mark.slow
def test_an_entry_stays_in_the_folder_that_its_import_enters():
    source = "import os\nos.chdir('data')\ndef act(o, m): return int(open('w').read())"
    write_files("subs/ann", {"agent.py": source, "data/w": "0"})
    assert compete("cup")["forfeits"] == []


@pytest.mark.slow
def test_a_generator_that_is_imported_late_repeats_after_resuming():
    helper = "import numpy\nrng = numpy.random.default_rng(0)"
    write_files("subs/ann", {"agent.py": LATE, "helper.py": helper})
    compete("whole", games=8)
    compete("halves", games=4)
    compete("halves", games=8, resume=True)
    assert records(Path("whole")) == records(Path("halves"))


@pytest.mark.slow
def test_text_that_only_looks_like_a_path_does_not_stop_an_entry():
    texts = [
        " ",
        "  ",
        "...",
        "a. ",
        " / ",
        "/",
        "\\",
        "*",
        "?",
        "c:",
        "nul",
        "\0",
        "\n",
        "x" * 300,
    ]
    agent = f"import os\nTEXTS = {texts!r}\nopen(os.devnull, 'w').close()\n"
    agent += "def act(observation, action_mask):\n    return 0"
    write_files("subs/ann", {"agent.py": agent})
    compete("cup", games=2)
    assert [game["result"]["forfeit"] for game in records(Path("cup"))] == [None, None]


@pytest.mark.parametrize("may_link", [True, False])
def test_a_large_file_is_copied_at_the_latest_when_python_writes_to_it(
    may_link, tmp_path, monkeypatch
):
    monkeypatch.setattr(private_copy, "LARGE_BYTES", 3)
    if not may_link:
        monkeypatch.setattr(Path, "symlink_to", lambda *_: os.stat("no links here"))  # noqa: PTH116
    write_files(".", {"large": "1234"})
    copy = private_copy.PrivateCopy(tmp_path / "copy", [Path.cwd()], contextlib.nullcontext)
    large = copy.working_folder / "large"
    assert copy.prepare(str(large), Use.UPDATE) == Path.cwd() / "large"
    assert large.read_text() == "1234"
    large.write_text("")
    assert Path("large").read_text() == "1234"


def test_the_resolved_path_of_a_large_file_cannot_be_written(tmp_path, monkeypatch):
    monkeypatch.setattr(private_copy, "LARGE_BYTES", 3)
    write_files(".", {"large": "1234"})
    copy = private_copy.PrivateCopy(tmp_path / "copy", [Path.cwd()], contextlib.nullcontext)
    large = copy.working_folder / "large"
    copy.prepare(str(large), Use.READ)
    if not large.is_symlink():
        pytest.skip("this system makes no links")
    assert copy.prepare(str(large.resolve()), Use.READ) is None
    for use in (Use.CREATE, Use.UPDATE, Use.REMOVE):
        with pytest.raises(PermissionError, match="leads to its original"):
            copy.prepare(str(large.resolve()), use)


@pytest.mark.slow
def test_a_large_file_is_not_written_under_a_new_name(tmp_path):
    code = "import os\nos.rename('large', 'moved')\nopen('moved', 'w').close()\n"
    write_files("subs/ann", {"agent.py": code + BANKS, "large": ""})
    os.truncate("subs/ann/large", private_copy.LARGE_BYTES + 1)
    assert compete(tmp_path / "cup")["forfeits"] == []
    assert Path("subs/ann/large").stat().st_size > private_copy.LARGE_BYTES


@pytest.mark.slow
def test_an_entry_depends_on_all_that_it_reads_in_any_way_but_not_on_its_log(tmp_path):
    reads = {
        "own_a": "open('own_a', 'r+').close()",
        "own_b": "open('own_b', 'a').close(); open('own_b').read()",
        "own_c": "os.replace('own_c', 'old'); open('old').read(); open('own_c', 'w').close()",
        "book": "sqlite3.connect('bo' + 'ok')",
        "named": "subprocess.run([sys.executable, '-c', 'pass', 'named'])",
    }
    logs = "open('log', 'a+').close(); os.remove('log2'); open('log2', 'w').close()"
    code = "\n".join(["import os, sqlite3, subprocess, sys", *reads.values(), logs, BANKS])
    own = [f"subs/ann/{name}" for name in ("own_a", "own_b", "own_c", "log", "log2")]
    write_files(".", {"subs/ann/agent.py": code, **dict.fromkeys([*own, "book", "named"], "")})
    compete(tmp_path / "cup")
    write_files(".", dict.fromkeys([*own, "book", "named"], "changed"))
    with pytest.raises(LudiError) as refusal:
        compete(tmp_path / "cup", resume=True)
    assert set(re.findall(r"(\w+) has changed", str(refusal.value))) == reads.keys()


@pytest.mark.slow
def test_a_teachers_file_that_an_entrys_own_hides_is_no_part_of_it(tmp_path):
    code = "open('config.json').read()\nMODE = 'train'\n" + BANKS
    write_files("subs/ann", {"agent.py": code, "config.json": "1"})
    write_files(".", {"config.json": "1", "train.py": "1"})
    compete(tmp_path / "cup")
    write_files(".", {"config.json": "2", "train.py": "2"})
    assert compete(tmp_path / "cup", resume=True, games=4)["games"] == 4


@pytest.mark.slow
def test_an_entry_finds_files_whose_paths_it_works_out(tmp_path):
    code = """
import os, pathlib, sqlite3
number = 3
assert os.path.exists(f"models/w{number}.txt") and not list(pathlib.Path().glob("*.txt"))
assert os.path.exists("big/named") and not os.path.exists("rehto/gib"[::-1])
assert os.path.exists("data/t{}.txt".format(number))
assert list(pathlib.Path().glob("more/*.txt"))
sqlite3.connect("file:book.db?mode=ro", uri=True)
"""
    write_files("subs/ann", {"src/agent.py": code + BANKS, "w3.txt": "", "models/w3.txt": ""})
    write_files(".", {"data/t3.txt": "", "more/a.txt": "", "book.db": ""})
    write_files("big", {"named": "", "other": ""})
    assert compete(tmp_path / "cup")["forfeits"] == []


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it looks in /dev/shm")
def test_an_entrys_shared_memory_is_freed(tmp_path):
    code = f"""
from multiprocessing.shared_memory import SharedMemory
memory = SharedMemory(create=True, size=8)
open({str(tmp_path / "name")!r}, "w").write(memory.name)
"""
    write_files("subs", {"ann.py": code + BANKS})
    assert compete(tmp_path / "cup")["forfeits"] == []
    assert not Path("/dev/shm", (tmp_path / "name").read_text()).exists()


@pytest.mark.slow
@pytest.mark.parametrize("stop", [subprocess.Popen.terminate, subprocess.Popen.kill])
def test_a_stopped_tournament_leaves_no_process_and_no_folder(stop, tmp_path, tmp_path_factory):
    note = tmp_path / "pids"
    temporary = tmp_path_factory.mktemp("t")  # short, for Windows limits the length of a path
    write_files("ann", {"agent.py": STARTS_A_CHILD.format(note=str(note))})
    shutil.make_archive("ann", "zip", "ann")
    command = [sys.executable, "-m", "ludi_cli", "tournament", "Bistrio", "ann.zip", "random"]
    variables = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen([*command, "--workers=1", "--out=cup"], env=variables) as process:
        try:
            wait_for(lambda: note.exists() and note.read_text())
            started = [psutil.Process(int(pid)) for pid in note.read_text().split()]
        finally:
            stop(process)
    wait_for(lambda: not any(temporary.iterdir()) and all(map(has_ended, started)), seconds=30)


def has_ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_later_run_clears_what_a_killed_one_left(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with scratch_folder() as live:
        left = Path(live.replace(f"-{os.getpid()}-", f"-{2**30}-"))
        write_files(left, {"copy/agent.py": ""})
        scratch_folder().cleanup()
        assert (Path(live).exists(), left.exists()) == (True, False)


def test_the_clock_stands_still_while_ludi_awaits_a_table(monkeypatch):
    seconds = [0.0]
    monkeypatch.setattr("ludi_arena.workers.clock.when_imported", lambda *_, **__: None)
    monkeypatch.setattr("time.perf_counter", lambda: seconds[0])
    clock = MoveClock([0.0, 0.0], Timeouts(move=1, load=1))

    def load():
        for is_going_on in (True, True, False):
            clock.pause_for("solving", is_going_on)
            seconds[0] += 100 if is_going_on else 0.5

    clock.call(0, load)
    assert clock.now() == 0.5


def test_an_entry_that_ignores_its_interruption_keeps_its_deadline_after_a_pause(monkeypatch):
    seconds, page = [0.0], [0.0, 0.0]
    monkeypatch.setattr("ludi_arena.workers.clock.when_imported", lambda *_, **__: None)
    monkeypatch.setattr("time.perf_counter", lambda: seconds[0])
    clock = MoveClock(page, Timeouts(move=1, load=1))

    def move():
        seconds[0] += 2
        with pytest.raises(Overtime):
            clock.interrupt()
        with clock.paused():
            seconds[0] += 10
        assert page[DEADLINE] == 11

    with pytest.raises(Overtime):
        clock.call(1, move)


@pytest.mark.slow
def test_the_generators_of_an_entrys_modules_keep_their_seeds():
    source = """
import random
own = random.Random()
from .helper import rng as other
def act(observation, action_mask):
    raise ValueError([own.random(), other.random()])
"""
    write_files(
        "subs/ann", {"agent.py": source, "helper.py": "import random\nrng = random.Random()"}
    )
    compete("cup")
    forfeit = records(Path("cup"))[0]["result"]["forfeit"]
    seed = global_seed(int(evaluation_deals(0, np.arange(1))[0]), forfeit["seat"])
    assert str([random.Random(seed + place).random() for place in (1, 3)]) in forfeit["reason"]
