"""The tables of docs/strength.md: how strong each agent is, and what solving costs.

python benchmarks/strength.py [SECTION]… [--agent SPEC]…
"""

import argparse
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from markdown_table import row, table

from ludi_agents import make_agent
from ludi_agents.bistrio.exact.solution import Solution, solve_game
from ludi_agents.race.ida_star import solve
from ludi_arena import evaluate
from ludi_arena.stats import intervals
from ludi_envs import LudiError, make_game
from ludi_envs.bistrio.constants import BANK, SCORE
from ludi_envs.race.constants import VARIANTS
from ludi_envs.randomness import evaluation_deals

DICE_VARIANTS = ("standard", "four_rolls", "set_aside")

more_agents = ["pretrained"]  # each joins the tables of the games that it can play


def named(rules):
    return ", ".join(f"`{name}={value}`" for name, value in rules.items()) or "defaults"


def percent(value, low, high, digits=1):
    return f"{value:.{digits}%} ({100 * low:.{digits}f}–{100 * high:.{digits}f})"


def share_of_optimum(result):
    regret = result["regret"]
    return percent(regret["share_of_optimum"], regret["share_low"], regret["share_high"], 2)


def share_of_win(result):
    return percent(result["share"], result["share_low"], result["share_high"])


def starts(game, count):
    return np.array([game.start_deal(deal) for deal in evaluation_deals(0, np.arange(count))])


def can_play(spec, game):
    try:
        make_agent(spec, game)
    except LudiError as error:
        print(f"left out {spec}: {error}", file=sys.stderr)
        return False
    return True


def entrants(game, games_by_spec, games):
    return games_by_spec | {spec: games for spec in more_agents if can_play(spec, game)}


def solve_afresh(rules):
    """In a process of its own, with compiled code loaded and no cached result."""
    game = make_game("Bistrio", **rules)
    Solution(make_game("Bistrio", players=1, variant=game.options["variant"])).start_values()
    began, solution = time.process_time(), Solution(game)
    values = solution.start_values()
    return values, len(solution.keys), time.process_time() - began, peak_memory()


def peak_memory():
    if sys.platform == "win32":
        return "unknown"
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return f"{peak / (2**20 if sys.platform == 'darwin' else 2**10):.0f} MB"


def solve_each(cases):
    spawn = multiprocessing.get_context("spawn")
    table("rules", "value, by seat", "scoreboards", "CPU time", "peak memory")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for rules, solved in zip(cases, pool.map(solve_afresh, cases), strict=True):
            values, boards, seconds, memory = solved
            digits = 6 if len(values) <= 2 else 3
            by_seat = ", ".join(f"{value:.{digits}f}" for value in values)
            row(named(rules), by_seat, f"{boards:,}", f"{seconds:.3g} s", memory)


def bistrio_solver():
    solve_each(
        [
            {"players": 1},
            {"players": 1, "variant": "four_rolls"},
            {"players": 1, "variant": "set_aside"},
            {"rounds": 1},
            {},
            {"rounds": 10},
            {"runs": "purist"},
            {"variant": "four_rolls"},
            {"variant": "set_aside"},
            {"target": 30},
            {"target": 30, "finish_round": True},
            {"players": 3, "rounds": 2},
            {"players": 4, "rounds": 1},
        ]
    )


def limits():
    """Some of the largest games that are accepted. It is slow, so it runs only by name."""
    finishing = {"target": 45, "finish_round": True, "runs": "purist"}
    solve_each([{"target": 70}, finishing, {"players": 3, "rounds": 3}])


def race_solver():
    table("rules", "deals", "proven", "mean turns", "median time", "longest")
    cases = [({"variant": name}, 200) for name in VARIANTS]
    for rules, deals in [*cases, ({"stages": 6}, 20), ({"variant": "jungle_hard", "stages": 6}, 4)]:
        game, answers, seconds = make_game("PictoRace", players=1, **rules), [], []
        make_agent("optimal", game)  # loads the compiled code
        for state in starts(game, deals):
            began = time.process_time()
            answers.append(solve(game.rules, state))
            seconds.append(time.process_time() - began)
        turns = np.mean([answer.turns for answer in answers if answer.turns])
        times = (f"{1000 * value:,.1f} ms" for value in (np.median(seconds), max(seconds)))
        row(named(rules), deals, sum(answer.exact for answer in answers), f"{turns:.1f}", *times)


def bistrio_alone():
    games = [make_game("Bistrio", players=1, variant=variant) for variant in DICE_VARIANTS]
    counts = {"random": 4000, "mcts(simulations=30)": 500, "mcts(simulations=300)": 100}
    counts |= {"heuristic": 2000, "mcts": 20, "optimal": 500}
    table("agent", "games", *(f"`{game.options['variant']}`" for game in games))
    for spec, count in entrants(games[0], counts, 2000).items():
        cells = (
            share_of_optimum(evaluate(game, spec, count)) if can_play(spec, game) else ""
            for game in games
        )
        row(f"`{spec}`", f"{count:,}", *cells)


def bistrio_duel():
    game = make_game("Bistrio")
    counts = {"random": 4000, "expected_points": 10_000, "heuristic": 10_000}
    counts |= {"mcts(simulations=300)": 1000, "mcts": 100, "optimal": 2000}
    table("agent", "games", "share of the win", "share of the optimum")
    for spec, count in entrants(game, counts, 4000).items():
        result = evaluate(game, spec, count, opponent="optimal")
        row(f"`{spec}`", f"{count:,}", share_of_win(result), share_of_optimum(result))


def race_alone():
    game = make_game("PictoRace", players=1)
    counts = {"random": 100, "heuristic": 200, "mcts": 100, "optimal": 100}
    table("agent", "games judged", "share of the optimum", "turns lost per decision")
    for spec, count in entrants(game, counts, 200).items():
        result = evaluate(game, spec, count)
        judged, loss = result["regret"]["games_judged"], result["regret"]["loss_per_decision"]
        row(f"`{spec}`", judged, share_of_optimum(result), f"{loss:.3f}")


def race_duel():
    game = make_game("PictoRace")
    counts = {"random": 400, "mcts(simulations=10)": 1000, "mcts(simulations=100)": 1000}
    counts |= {"mcts(simulations=1000)": 300, "mcts": 150}
    table("agent", "games", "share of the win", "won", "drawn", "lost")
    for spec, count in entrants(game, counts, 1000).items():
        result = evaluate(game, spec, count, opponent="heuristic")
        ends = (result[end] for end in ("wins", "draws", "losses"))
        row(f"`{spec}`", f"{count:,}", share_of_win(result), *ends)


def move_times():
    table("game", "rules", "simulations", "mean time a move")
    for name, rules in [
        ("Bistrio", {}),
        ("Bistrio", {"players": 8, "variant": "four_rolls"}),
        ("PictoRace", {}),
        ("PictoRace", {"variant": "small"}),
        ("PictoRace", {"players": 6, "stages": 6}),
    ]:
        game, rng, states = make_game(name, **rules), np.random.default_rng(0), []
        agent, heuristic = make_agent("mcts", game), make_agent("heuristic", game)
        for state in starts(game, 4):
            for _ in range(12):
                if game.shares(state) is None:
                    states.append(state)
                    action = heuristic.act(game.observe(state), game.mask(state))
                    state = game.play(state, action, rng)
        began = time.process_time()
        agent.choose(np.array(states), np.arange(len(states)))
        each = (time.process_time() - began) / len(states)
        row(game.title, named(rules), f"{agent.simulations:,}", f"{1000 * each:.0f} ms")


def banking():
    """How often a lone perfect player banks a first throw of each score."""
    scores = (3, 6, 7, 9, 10, 11, 15, 30)
    table("rules", "points a turn", *map(str, scores))
    for variant in DICE_VARIANTS:
        for runs in ("permissive", "purist"):
            game = make_game("Bistrio", players=1, variant=variant, runs=runs)
            states = starts(game, 30_000)
            banks = make_agent("optimal", game).choose(states, np.arange(len(states))) == BANK
            cells = (f"{banks[states[:, SCORE] == score].mean():.0%}" for score in scores)
            row(f"`{variant}`, `{runs}`", f"{solve_game(game).start_values()[0]:.6f}", *cells)


def race_variants():
    """Each agent against itself: how often nobody wins, and who does."""
    counts = {"random": 1000, "heuristic": 1000, "mcts(simulations=300)": 100}
    table("variant", "agent", "games", "drawn", "first seat's share")
    for variant in VARIANTS:
        for spec, count in counts.items():
            result = evaluate("PictoRace", spec, count, variant=variant, opponent=spec, seat=0)
            drawn = np.arange(count) < result["draws"]
            draws = intervals.proportion(intervals.moments(drawn.astype(float), np.array(1)))
            row(f"`{variant}`", f"`{spec}`", f"{count:,}", percent(*draws), share_of_win(result))


USUAL = [bistrio_solver, race_solver, bistrio_alone, bistrio_duel, race_alone, race_duel]
USUAL += [move_times, banking, race_variants]

if __name__ == "__main__":
    sections = {section.__name__: section for section in [*USUAL, limits]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(sections))
    parser.add_argument("--agent", action="append", default=[], help="Measure this agent too.")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(sections):
        parser.error(f"unknown section {min(unknown)}; choose from: {', '.join(sections)}")
    more_agents += arguments.agent
    for section in [sections[name] for name in arguments.sections] or USUAL:
        print(f"\n## {section.__name__}")
        section()
