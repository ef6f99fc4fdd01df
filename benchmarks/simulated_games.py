"""Made-up tournaments between agents whose true strengths are known exactly.

A seat's performance is its strength plus Gumbel noise, and the best one wins. That gives each
agent exactly its Bradley-Terry share. The noise may be shared by the games of a deal, and a game
is sometimes settled twice and split, which makes draws: neither changes an expected share.
"""

import numpy as np

from ludi_arena.config import read_plan
from ludi_arena.output.results import summarise
from ludi_arena.schedule import seating
from ludi_arena.stats.ratings import ELO
from ludi_arena.stats.scoreboard import Scoreboard
from ludi_arena.stats.sprt import Sprt, expected_score


def empty_board(entrants, seats, deals, mode="round_robin"):
    agents = {str(number): "random" for number in range(entrants)}
    settings = {"players": seats, "games": deals * seats, "mode": mode}
    return Scoreboard(read_plan("Bistrio-v0", agents, settings))


def play(board, elos, luck, rng):
    """Fill the board. `luck` says who keeps their noise all through most deals.

    With "seat", as with dice, a deal's games cancel out. With "agent", they repeat one another.
    """
    seats, deals = board.plan.players, board.plan.deals
    numbers = np.arange(deals * seats)
    seated = np.array(board.schedule.tables)[:, seating(numbers, seats)]
    deal = (numbers // seats)[:, None]
    owner = seated if luck == "agent" else np.arange(seats)
    lasting = rng.gumbel(size=(deals, max(len(elos), seats)))[deal, owner]
    lasts = (rng.random(deals) < (0.7 if luck != "none" else 0))[deal]
    strengths = np.array(elos)[seated] / ELO
    first = (strengths + np.where(lasts, lasting, rng.gumbel(size=seated.shape))).argmax(axis=-1)
    second = (strengths + rng.gumbel(size=seated.shape)).argmax(axis=-1)
    board.winners[:] = 1 << first | 1 << np.where(rng.random(first.shape) < 0.2, second, first)


def coverage(elos, seats, deals, luck, runs, mode="round_robin", seed=0):
    """How often the intervals of ratings, of pairings' scores and of seats hold the truth."""
    rng, board = np.random.default_rng(seed), empty_board(len(elos), seats, deals, mode)
    truth = {str(number): elo - np.mean(elos) for number, elo in enumerate(elos)}
    held = {"ratings": [], "pairings": [], "seats": []}
    for _ in range(runs):
        play(board, elos, luck, rng)
        results = summarise(board)
        held["ratings"] += [_holds(row, truth[row["name"]]) for row in results["standings"]]
        held["pairings"] += [
            _holds(row, expected_score(truth[row["name"]] - truth[row["opponent"]]))
            for row in results["pairings"]
        ]
        held["seats"] += [_holds(row, 1 / seats) for row in results["seats"]]
    return {name: float(np.mean(values)) for name, values in held.items()}


def sprt_outcomes(elo0, elo1, lead, luck, runs, seed=0):
    """How often H1 is accepted when the first agent's true lead is `lead`, and the mean games."""
    rng, board = np.random.default_rng(seed), empty_board(2, 2, 500)
    accepted = games = 0
    for _ in range(runs):
        test, played = Sprt(elo0, elo1), np.empty(0, np.uint8)
        while not test.decision:
            play(board, [lead, 0], luck, rng)
            played = np.concatenate([played, board.winners[0]])
            test.read(played)
        accepted += test.decision == "H1"
        games += 2 * test.deals
    return accepted / runs, games / runs


def _holds(row, truth):
    return row["low"] <= truth <= row["high"]
