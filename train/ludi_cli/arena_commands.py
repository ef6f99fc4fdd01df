"""`ludi tournament`, `ludi evaluate` and `ludi report`."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from ludi_cli.arguments import Assignments, EnvName, RayAddress, assigned


def tournament(
    out: Annotated[str, typer.Option(metavar="DIR", help="A new folder for records and reports.")],
    source: Annotated[
        str | None,
        typer.Argument(metavar="ENV|CONFIG", help="A game, followed by agents; or a config."),
    ] = None,
    agents: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME=]SPEC...", help="Two or more agents.")
    ] = None,
    games: Annotated[
        int | None,
        typer.Option(metavar="N", help="Games at each table: 1000, or up to 100000 with --sprt."),
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="S", help="The seed; 0 by default.")] = None,
    workers: Annotated[
        int | None, typer.Option(metavar="W", help="Processes; one a core by default.")
    ] = None,
    assignments: Assignments = None,
    gauntlet: Annotated[
        bool, typer.Option("--gauntlet", help="Play the first agent against the rest.")
    ] = False,
    sprt: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="ELO0 ELO1", help="Stop a match of two as soon as it is decided."),
    ] = None,
    move_timeout: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="A slower move forfeits the game; 60 by default."),
    ] = None,
    load_timeout: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Time for a user's class to load; 30 by default."),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Finish or extend the tournament in DIR.")
    ] = False,
    ray: RayAddress = None,
) -> None:
    """Rate agents: every deal is played in every seat rotation."""
    from ludi_arena.config import read_plan
    from ludi_arena.tournament import run_plan, stored_plan
    from ludi_cli.arena_printing import print_tournament
    from ludi_envs.errors import LudiError
    from ludi_envs.io.documents import user_path

    flags = {
        "games": games,
        "seed": seed,
        "mode": "gauntlet" if gauntlet else None,
        "sprt": sprt,
        "move_timeout": move_timeout,
        "load_timeout": load_timeout,
    }
    settings = assigned(assignments) | {k: value for k, value in flags.items() if value is not None}
    folder = user_path(out)
    if source is not None:
        plan = read_plan(source, agents or None, settings)
    elif resume:
        plan = stored_plan(folder, settings)
    else:
        raise LudiError("name a game and two or more agents, or a config; ludi list shows them")
    try:
        results = run_plan(plan, folder, workers, resume, ray, progress=True)
    except KeyboardInterrupt:
        print("Interrupted. Finished games are kept: add --resume to go on.", file=sys.stderr)
        raise typer.Exit(130) from None
    print_tournament(results, folder)


def evaluate(
    env: EnvName,
    spec: Annotated[str, typer.Argument(metavar="SPEC", help="The agent to measure.")],
    games: Annotated[int, typer.Option(metavar="N", help="Rounded up to whole deals.")] = 1000,
    seed: Annotated[int, typer.Option(metavar="S", help="Fixes the deals.")] = 0,
    assignments: Assignments = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    out: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write one row a game, as .csv or .jsonl.")
    ] = None,
    no_regret: Annotated[
        bool, typer.Option("--no-regret", help="Do not compare its moves with perfect play.")
    ] = False,
) -> None:
    """Measure one agent, alone or against --set opponent=SPEC."""
    from ludi_arena.evaluation import Evaluation
    from ludi_cli.arena_printing import print_evaluation
    from ludi_envs.io.progress import progress_bar

    with _printing_to_stderr():
        evaluation = Evaluation(env, spec, games, seed, assigned(assignments))
        with progress_bar("Playing", len(evaluation.rows)) as advance:
            result = evaluation.run(not no_regret, out, advance)
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        print_evaluation(result)


def report(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A tournament's folder.")],
) -> None:
    """Rebuild a tournament's results, standings and page from its records."""
    from ludi_arena.output.reports import write_reports
    from ludi_cli.arena_printing import print_tournament
    from ludi_envs.io.documents import user_path

    print_tournament(write_reports(user_path(folder)), user_path(folder))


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


COMMANDS = {"tournament": tournament, "evaluate": evaluate, "report": report}
