"""The sentences that the terminal and the page both say about a tournament's results."""

import itertools
from typing import Any

Results = dict[str, Any]

_TIES_IN_FULL = 5


def count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def percent(row: dict[str, Any], key: str) -> str:
    return f"{row[key]:.1%} ({100 * row['low']:.1f} to {100 * row['high']:.1f})"


def elo(value: float) -> str:
    return f"{round(value):+d}" if round(value) else "0"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.{0 if seconds * scale >= 10 else 1}f} {unit}"


def headline(results: Results) -> str:
    return (
        f"{results['game']}, {results['mode'].replace('_', ' ')} at tables of "
        f"{results['rules']['players']}: {count(results['games'], 'game')}, seed {results['seed']}"
    )


def warnings(results: Results) -> list[str]:
    """What a reader must know before trusting the standings."""
    lines = [
        f"{row['name']} forfeited {count(row['games'], 'game')} ({row['kind']}). "
        f"The first: {row['first_reason']}"
        for row in results["forfeits"]
    ]
    if misfit := results["misfit"]:
        ring = itertools.pairwise(misfit["cycle"] + misfit["cycle"][:1])
        cycle = ", ".join(f"{winner} beats {loser}" for winner, loser in ring)
        lines.insert(
            0,
            f"The ratings do not fit these games{cycle and f', in which {cycle}'}. "
            f"{misfit['name']} scored {percent(misfit, 'score')} against {misfit['opponent']}, "
            f"where the ratings expect {misfit['expected']:.1%}. Go by the head-to-head scores.",
        )
    if not results["finished"]:
        missing = count(results["scheduled_games"] - results["games"], "game")
        lines.insert(0, f"Unfinished: {missing} still to play. Go on with --resume.")
    return lines


def scores(results: Results) -> dict[tuple[str, str], Results]:
    """The pairings from both sides, by entrant and opponent."""
    both = {}
    for row in results["pairings"]:
        mirrored = {"score": 1 - row["score"], "low": 1 - row["high"], "high": 1 - row["low"]}
        both[row["name"], row["opponent"]] = row
        both[row["opponent"], row["name"]] = row | mirrored
    return both


def findings(results: Results) -> list[str]:
    lines, head_to_head = [], scores(results)
    if first := results["clear_first"]:
        lines.append(f"First place is clear: {first} is ahead of every other entrant.")
    close = [row for row in results["neighbours"] if row["low"] <= 0]
    tied = [f"{row['above']} and {row['below']}" for row in close if not row["told_apart"]]
    if len(tied) > _TIES_IN_FULL:
        lines.append(f"These neighbours cannot be told apart: {'; '.join(tied)}.")
    for row in close:
        pair = row["above"], row["below"]
        gap = f"{elo(row['gap'])} Elo ({elo(row['low'])} to {elo(row['high'])})"
        if row["told_apart"]:
            winner, loser = pair if head_to_head[pair]["score"] > 0.5 else pair[::-1]
            score = percent(head_to_head[winner, loser], "score")
            lines.append(f"{winner} beats {loser} with {score}, though their ratings are close.")
        elif len(tied) <= _TIES_IN_FULL:
            lines.append(f"{pair[0]} and {pair[1]} cannot be told apart: the gap is {gap}.")
    if test := results["sprt"]:
        leader, second = test["agents"]
        verdict = {
            "H1": f"H1 accepted: {leader} leads {second} by more than {test['elo0']:g} Elo",
            "H0": f"H0 accepted: {leader} leads {second} by less than {test['elo1']:g} Elo",
            None: "undecided; raise --games and --resume to go on",
        }[test["decision"]]
        lines.append(
            f"SPRT of {test['elo0']:g} against {test['elo1']:g} Elo, after "
            f"{count(test['deals'], 'deal')}: {verdict} "
            f"(LLR {test['llr']:.2f}, bounds ±{test['upper']:.2f})."
        )
    return lines


def game_facts(results: Results) -> str:
    draws, length = results["draw_rate"], results["game_length"]
    if not (draws and length):
        return "Every game was forfeited."
    return (
        f"Draws: {percent(draws, 'mean')}. Game length: {length['mean']:.1f} moves on average, "
        f"from {length['shortest']:,} to {length['longest']:,}."
    )
