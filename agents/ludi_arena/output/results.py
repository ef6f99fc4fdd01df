"""A tournament's tables, as the plain data of `results.json`."""

import itertools
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np

from ludi_agents.user_code.identity import all_files
from ludi_arena.plan import Entrant
from ludi_arena.schedule import BARRED
from ludi_arena.stats.intervals import moments, proportion
from ludi_arena.stats.ratings import Ratings, find_misfit, fit_ratings, sum_into
from ludi_arena.stats.scoreboard import Scoreboard
from ludi_arena.stats.sprt import Sprt

RESULTS_FORMAT = 1

Row = dict[str, Any]


def summarise(board: Scoreboard) -> Row:
    plan = board.plan
    ratings = fit_ratings(board)
    pairs = _pair_moments(board)
    order = sorted(range(len(plan.entrants)), key=lambda e: -round(ratings.values[e], 6))
    games = board.games
    faults = _faults(board)
    sprt = Sprt(*plan.sprt) if plan.sprt else None
    if sprt:
        sprt.read(board.winners[0])
    results = {
        "format": RESULTS_FORMAT,
        "ludi": version("ludi-envs"),
        "game": plan.game,
        "rules": plan.rules,
        "mode": plan.mode,
        "seed": plan.seed,
        "games": games,
        "scheduled_games": board.schedule.games,
        "finished": games == board.schedule.games or bool(sprt and sprt.decision),
        "standings": _standings(board, ratings, order),
        "neighbours": _neighbours(plan.names, ratings, pairs, order),
        **_verdicts(plan.names, ratings, pairs, order),
        "pairings": _pairings(board, pairs, order),
        **_seats_and_draws(board),
        "game_length": _game_length(board),
        "forfeits": list(_forfeits(board)),
        "faults": faults,
        "barred": [row["name"] for row in faults if row["reason"] == BARRED],
        "skipped": plan.skipped,
        "sprt": {"agents": plan.names, **sprt.summary()} if sprt else None,
        "timings": [_timing(board, entrant) for entrant in order],
    }
    return _rounded(results)


def _standings(board: Scoreboard, ratings: Ratings, order: list[int]) -> list[Row]:
    members = np.ravel(board.schedule.tables)
    totals = np.zeros((4, len(order)))
    for deals in board.deals():
        shares = deals.by_member
        played = np.broadcast_to(deals.played[..., None], shares.shape)
        for total, values in zip(totals, (played, shares == 1, shares > 0, shares), strict=True):
            total += np.bincount(members, values.sum(axis=(0, 2)).ravel(), len(order))
    rows = []
    for entrant in order:
        games, wins, unbeaten, share = totals[:, entrant].tolist()
        rows.append(
            {
                "name": board.plan.entrants[entrant].name,
                "agent": board.plan.entrants[entrant].agent,
                "games": int(games),
                "wins": int(wins),
                "draws": int(unbeaten - wins),
                "losses": int(games - unbeaten),
                "share": share / max(games, 1),
                **_named("rating", ratings.estimate(entrant)),
                "forfeits": sum(fault.games for fault in board.faults(entrant)),
            }
        )
    return rows


def _pair_moments(board: Scoreboard) -> np.ndarray:
    """Of the wins that went to two entrants where they met, the part that went to the first."""
    tables = np.array(board.schedule.tables)
    count = len(board.plan.entrants)
    cells = tables[:, :, None] * count + tables[:, None, :]
    members = np.repeat(np.arange(tables.size), tables.shape[1])
    against_each = sum_into(members, cells.ravel(), count**2)
    sums = np.zeros((count, count, 6))
    for deals in board.deals():
        wins = deals.by_member.sum(axis=2).reshape(len(deals.played), -1) @ against_each
        wins = wins.reshape(-1, count, count)
        sums += moments(wins, wins + wins.swapaxes(1, 2))
    return sums


def _pairings(board: Scoreboard, pairs: np.ndarray, order: list[int]) -> list[Row]:
    games = np.zeros(pairs.shape[:2], int)
    for table, winners in zip(board.schedule.tables, board.winners, strict=True):
        games[np.ix_(table, table)] += np.count_nonzero(winners)
    rows = []
    for pair in itertools.combinations(order, 2):
        if games[pair]:
            one, other = (board.plan.entrants[entrant] for entrant in pair)
            are_copies = one.identity is not None and _content(one) == _content(other)
            row = {"name": one.name, "opponent": other.name, "games": int(games[pair])}
            rows.append(row | _named("score", proportion(pairs[pair], are_copies)))
    return rows


def _content(entrant: Entrant) -> list[str]:
    """What an entrant is made of, whatever its files are called."""
    identity = entrant.identity
    return [identity["agent"], *sorted(all_files(identity).values())] if identity else []


def _neighbours(
    names: list[str], ratings: Ratings, pairs: np.ndarray, order: list[int]
) -> list[Row]:
    """The gap between each two neighbours, and whether it or their own games tell them apart."""
    rows = []
    for above, below in itertools.pairwise(order):
        gap = ratings.estimate(above, minus=below)
        told_apart = gap.low > 0 or _beats(pairs, above, below) or _beats(pairs, below, above)
        pair = {"above": names[above], "below": names[below]}
        rows.append({**pair, **_named("gap", gap), "told_apart": told_apart})
    return rows


def _verdicts(names: list[str], ratings: Ratings, pairs: np.ndarray, order: list[int]) -> Row:
    """Who is clearly first, if anybody is, and where the ratings do not fit the games."""
    first, *rest = order
    is_clear = all(
        ratings.estimate(first, minus=other).low > 0 and not _beats(pairs, other, first)
        for other in rest
    )
    verdicts: Row = {"clear_first": names[first] if is_clear else None, "misfit": None}
    if misfit := find_misfit(pairs, ratings.values):
        verdicts["misfit"] = {
            "name": names[misfit.entrant],
            "opponent": names[misfit.opponent],
            **_named("score", proportion(pairs[misfit.entrant, misfit.opponent])),
            "expected": misfit.expected,
            "cycle": [names[entrant] for entrant in misfit.cycle],
        }
    return verdicts


def _beats(pairs: np.ndarray, one: int, other: int) -> bool:
    return proportion(pairs[one, other]).low > 0.5


def _seats_and_draws(board: Scoreboard) -> Row:
    seats = board.plan.players
    by_seat, draws = np.zeros((seats, 6)), np.zeros(6)
    for deals in board.deals():
        games = deals.played.sum(axis=(1, 2))
        by_seat += moments(deals.by_seat.sum(axis=(1, 2)), games[:, None])
        played_out = deals.played & ~deals.forfeited  # a forfeit may split the win, but is no draw
        is_drawn = played_out & ((deals.by_seat > 0).sum(axis=3) > 1)
        draws += moments(is_drawn.sum(axis=(1, 2)), played_out.sum(axis=(1, 2)))
    shares = [_named("share", proportion(sums)) for sums in by_seat]
    return {
        "seats": [
            {"seat": seat, **share, "advantage": share["share"] - 1 / seats}
            for seat, share in enumerate(shares)
        ],
        "draw_rate": _named("mean", proportion(draws)) if draws.any() else None,
    }


def _game_length(board: Scoreboard) -> Row | None:
    """The mean and the range of the moves by all seats, in the games that nobody forfeited."""
    lengths = board.lengths
    if not lengths:
        return None
    mean = sum(length * games for length, games in lengths.items()) / lengths.total()
    return {"mean": mean, "shortest": min(lengths), "longest": max(lengths)}


def _faults(board: Scoreboard) -> list[Row]:
    """A row for each exception of an entrant, and for each of its other kinds of forfeit."""
    return [
        {
            "name": name,
            "kind": kind,
            "games": games,
            "reason": first.reason,
            "traceback": first.traceback,
            "first_game": {key: first.record[key] for key in ("seats", "deal", "rotation")},
        }
        for entrant, name in enumerate(board.plan.names)
        for kind, games, first in board.faults(entrant)
    ]


def _forfeits(board: Scoreboard) -> Iterator[Row]:
    """A row for each kind of forfeit of an entrant. A real timeout is shown before a waived one."""
    for entrant, name in enumerate(board.plan.names):
        faults = board.faults(entrant)
        for kind in sorted({fault.kind for fault in faults}):
            alike = [fault for fault in faults if fault.kind == kind]
            shown = min(alike, key=lambda fault: (fault.first.reason == BARRED, fault.first))
            games = sum(fault.games for fault in alike)
            yield {"name": name, "kind": kind, "games": games, "first_reason": shown.first.reason}


def _timing(board: Scoreboard, entrant: int) -> Row:
    moves = board.timed_moves[entrant]
    return {
        "name": board.plan.entrants[entrant].name,
        "moves": board.moves[entrant],
        "seconds_per_move": board.nanoseconds[entrant] / moves / 1e9 if moves else None,
    }


def _named(name: str, estimate: tuple[float, float, float]) -> Row:
    return dict(zip((name, "low", "high"), estimate, strict=True))


def _rounded(data: Any) -> Any:
    """The data without the last digits, which depend on a machine's arithmetic."""
    if isinstance(data, dict):
        return {key: _rounded(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_rounded(value) for value in data]
    if isinstance(data, float):
        return round(float(data), 10) + 0.0  # adding turns -0.0 into 0.0
    return data
