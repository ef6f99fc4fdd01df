"""`ludi tournament`, `ludi check`, `ludi evaluate` and `ludi compare`."""

import contextlib
import json
import os
import re
import sys
from collections.abc import Iterator
from typing import Annotated, Any

from typer import Argument, Exit, Option

from ludi_cli.arguments import Assignments, EnvName, RayAddress, Resume, assigned, interruptible

MoveTimeout = Annotated[
    float | None, Option(metavar="SECONDS", help="A slower move forfeits the game; 60 by default.")
]
LoadTimeout = Annotated[
    float | None, Option(metavar="SECONDS", help="Time for a user's agent to load; 30 by default.")
]
Seed = Annotated[int | None, Option(metavar="S", help="The seed; 0 by default.")]
Workers = Annotated[int | None, Option(metavar="W", help="Games at once; one a core by default.")]

_GAMES_KEPT = "Finished games are kept: add --resume to go on."
_COMMA_OUTSIDE_A_LIST = re.compile(r",(?![^\[\]]*\])")


def tournament(
    source: Annotated[
        str | None, Argument(metavar="ENV|CONFIG", help="A game, followed by agents; or a config.")
    ] = None,
    agents: Annotated[
        list[str] | None, Argument(metavar="[NAME=]SPEC...", help="Two or more agents.")
    ] = None,
    out: Annotated[
        str | None, Option(metavar="DIR", help="A new folder for records and reports.")
    ] = None,
    games: Annotated[
        int | None,
        Option(metavar="N", help="Games at each table: 1000, or up to 100000 with --sprt."),
    ] = None,
    entries: Annotated[
        str | None, Option(metavar="DIR", help="Enter each folder, .py file and zip in DIR.")
    ] = None,
    skip_broken: Annotated[
        bool, Option("--skip-broken", help="Play without the entrants that cannot load.")
    ] = False,
    seed: Seed = None,
    workers: Workers = None,
    assignments: Assignments = None,
    gauntlet: Annotated[
        bool, Option("--gauntlet", help="Play the first agent against the rest.")
    ] = False,
    sprt: Annotated[
        tuple[float, float] | None,
        Option(metavar="ELO0 ELO1", help="Stop a match of two as soon as it is decided."),
    ] = None,
    move_timeout: MoveTimeout = None,
    load_timeout: LoadTimeout = None,
    resume: Resume = False,
    replace: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="With --resume, play this entrant's games again."),
    ] = None,
    drop: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="With --resume, remove this entrant and its games."),
    ] = None,
    ray: RayAddress = None,
) -> None:
    """Rate agents: every deal is played in every seat rotation."""
    from ludi_arena.running import RunOptions, run
    from ludi_cli.arena_printing import NOTHING_KEPT, print_tournament
    from ludi_envs.io.user_files import user_path

    settings = _settings(
        assignments,
        entries=entries,
        skip_broken=skip_broken or None,
        games=games,
        seed=seed,
        mode="gauntlet" if gauntlet else None,
        sprt=sprt,
        move_timeout=move_timeout,
        load_timeout=load_timeout,
    )
    options = RunOptions(out, workers, resume, ray, True, replace or [], drop or [])
    with interruptible(NOTHING_KEPT if out is None else _GAMES_KEPT):
        results = run(source, agents or None, settings, options)
    print_tournament(results, None if out is None else user_path(out))


def check(
    env: EnvName,
    entry: Annotated[
        str, Argument(metavar="ENTRY", help="A folder, a .py file, a zip or any other spec.")
    ],
    games: Annotated[int | None, Option(metavar="N", help="100 by default.")] = None,
    seed: Seed = None,
    assignments: Assignments = None,
    move_timeout: MoveTimeout = None,
    load_timeout: LoadTimeout = None,
) -> None:
    """Try an entry as a tournament would. It passes if it loads and never forfeits."""
    from ludi_cli.arena_printing import say
    from ludi_cli.check import check_entry

    timeouts = {"move_timeout": move_timeout, "load_timeout": load_timeout}
    if not check_entry(env, entry, _settings(assignments, games=games, seed=seed, **timeouts)):
        say(f"{entry} does not pass.", "bold")
        raise Exit(1)
    say(f"{entry} passes: it loads, and never forfeits.", "bold")


def evaluate(
    env: EnvName,
    spec: Annotated[str, Argument(metavar="SPEC", help="The agent to measure.")],
    games: Annotated[int, Option(metavar="N", help="Rounded up to whole deals.")] = 1000,
    seed: Annotated[int, Option(metavar="S", help="Fixes the deals.")] = 0,
    assignments: Assignments = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
    out: Annotated[
        str | None, Option(metavar="FILE", help="Write one row a game, as .csv or .jsonl.")
    ] = None,
    no_regret: Annotated[
        bool, Option("--no-regret", help="Do not compare its moves with perfect play.")
    ] = False,
    deals: Annotated[
        int | None, Option(metavar="N", help="Go through N numbered deals, in order.")
    ] = None,
    first_deal: Annotated[
        int | None, Option(metavar="K", help="The first numbered deal; 0 by default.")
    ] = None,
) -> None:
    """Measure one agent, alone or against --set opponent=SPEC."""
    from ludi_arena.evaluation import EvaluationRun
    from ludi_cli.arena_printing import print_evaluation
    from ludi_envs.io.progress import progress_bar

    options = _settings(assignments, deals=deals, first_deal=first_deal)
    with _printing_to_stderr():
        evaluation = EvaluationRun(env, spec, games, seed, options)
        with progress_bar("Playing", len(evaluation.rows)) as advance:
            result = evaluation.run(not no_regret, out, advance)
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        print_evaluation(result)


def compare(
    out: Annotated[str, Option(metavar="DIR", help="A new folder for records and reports.")],
    env: Annotated[str | None, Argument(metavar="ENV", help="The game.")] = None,
    vary: Annotated[
        list[str] | None,
        Option(metavar="KEY=A,B", help="An option and its values. May be repeated."),
    ] = None,
    assignments: Assignments = None,
    agent: Annotated[
        str | None, Option(metavar="SPEC", help="The strong agent; expert by default.")
    ] = None,
    games: Annotated[
        int | None,
        Option(metavar="N", help="Games of each rule set against itself, and against heuristic."),
    ] = None,
    seed: Seed = None,
    workers: Workers = None,
    resume: Resume = False,
    ray: RayAddress = None,
) -> None:
    """Play every combination of some rule options, and show them side by side."""
    from ludi_arena.comparison import run_request
    from ludi_arena.comparison.request import load_request, read_request
    from ludi_arena.running import RunOptions
    from ludi_cli.arena_printing import print_comparison
    from ludi_envs.errors import LudiError
    from ludi_envs.io.user_files import user_path

    folder = user_path(out)
    varied = _varied(vary or [])
    options = assigned(assignments)
    given = _settings(None, agent=agent, games=games, seed=seed)
    if env is not None and varied:
        request = read_request(env, varied, options, **given)
    elif resume and not (varied or options):
        old = load_request(folder)
        given = {"agent": old.resolved, "games": old.games, "seed": old.seed, **given}
        request = read_request(env or old.game, {}, old.options, **given)
        request.vary = old.vary
    else:
        raise LudiError("name a game and what to vary, as in: ENV --vary players=2,3")
    with interruptible(_GAMES_KEPT):
        results = run_request(request, RunOptions(out, workers, resume, ray, progress=True))
    print_comparison(results, folder)


def _settings(assignments: list[str] | None, **flags: Any) -> dict[str, Any]:
    return assigned(assignments) | {key: value for key, value in flags.items() if value is not None}


@contextlib.contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Keep whatever an agent prints, by any means, out of the result."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


def _varied(arguments: list[str]) -> dict[str, list[Any]]:
    from ludi_envs.errors import LudiError, shown
    from ludi_envs.io.documents import read_value

    varied = {}
    for argument in arguments:
        key, _, text = (part.strip() for part in argument.partition("="))
        words = _COMMA_OUTSIDE_A_LIST.split(text)
        if not key or not all(word.strip() for word in words):
            raise LudiError(f"--vary takes key=value,value, not {shown(argument)}")
        if key in varied:
            raise LudiError(f"{key} is varied twice: list all its values in one --vary")
        varied[key] = [read_value(word, f"--vary {key}") for word in words]
    return varied
