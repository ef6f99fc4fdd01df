"""The race's planes and graph, against the plain rules."""

import itertools
import pickle

import numpy as np
import pytest

import plain_rules
from cases import RACE_VARIANTS, some_states
from ludi_envs import LudiError, make_game

RULE_SETS = [
    *({"variant": variant} for variant in RACE_VARIANTS),
    {"players": 1, "stages": 1, "slides": 0},
    {"players": 6, "stages": 6},
    {"players": 4, "variant": "small", "slides": 2},
]


def race(rules):
    game = make_game("PictoRace-v0", max_turns=8, **rules)
    return game, some_states(game, np.random.default_rng(0), 16)


def plain_edges(game, position, seat):
    size = len(position["board"])
    edges = np.zeros((size**2, size**2), np.int8)
    for (row, column), tile in plain_rules.grid_of(position).items():
        pawns = [[row, column] if s == seat else pawn for s, pawn in enumerate(position["pawns"])]
        there = position | {"pawns": pawns, "to_move": seat, "tokens": [0] * game.players}
        if tile != ".":
            landings = [a for a in plain_rules.race_legal(game.options, there) if a < size**2]
            edges[row * size + column, landings] = 1
    return edges


@pytest.mark.bounds
@pytest.mark.parametrize("rules", RULE_SETS, ids=str)
def test_channels_and_edges_say_what_the_plain_rules_say(rules):
    game, states = race(rules)
    span, size = game.form("graph").channels.span, game.rules.size
    for number, state in enumerate(states[::2] if game.players > 2 else states):
        position, seat = game.dump(state), number % game.players
        graph, planes = game.observe(state, seat, "graph"), game.observe(state, seat, "planes")
        assert graph in game.form("graph").space()
        assert planes in game.form("planes").space()
        assert np.array_equal(planes.reshape(-1, size**2).T, graph["nodes"])
        edges = [plain_edges(game, position, other) for other in range(game.players)]
        assert np.array_equal(graph["edges"], edges[seat])

        def cells(name, value=0, nodes=graph["nodes"]):
            return set(np.flatnonzero(nodes[:, span(name)][:, value]).tolist())

        tiles = list(plain_rules.grid_of(position).values())
        assert cells("tile") == {c for c, tile in enumerate(tiles) if tile != "."}
        assert cells("neutral") == {c for c, tile in enumerate(tiles) if tile == "*"}
        for digit, (name, count) in enumerate({"figure": 5, "colour": 5, "vehicle": 2}.items()):
            for value in range(count):
                having = {c for c, t in enumerate(tiles) if t[digit : digit + 1] == str(value)}
                assert cells(name, value) == having
        stages = [row * size + column for row, column in position["stages"]]
        assert cells("stage") == set(stages)
        for side, seats in (("own", {seat}), ("rival", set(range(game.players)) - {seat})):
            pawns, needed, landings, departures = set(), set(), set(), set()
            for other in seats:
                left = [c for i, c in enumerate(stages) if i not in position["visited"][other]]
                needed |= set(left)
                departures |= set(np.flatnonzero(edges[other][:, left].any(axis=1)))
                if pawn := position["pawns"][other]:
                    pawns.add(cell := pawn[0] * size + pawn[1])
                    landings |= set(np.flatnonzero(edges[other][cell]))
                elif side == "own":
                    landings = set(plain_rules.race_legal(rules, position | {"to_move": seat}))
            names = (f"{side}_pawn", f"{side}_stage", f"{side}_landing", f"to_{side}_stage")
            assert list(map(cells, names)) == [pawns, needed, landings, departures]


def test_the_planes_hold_the_whole_position():
    game = make_game("PictoRace-v0", variant="small", players=4, slides=5, stages=2)
    start = game.dump(game.start_deal(0))
    places = [start["stages"][0], start["stages"][1]]
    base = start | {"pawns": [places[0]] * 4, "to_move": 0, "turn": 4}
    changes = [
        *({"pawns": list(pawns)} for pawns in itertools.product(places, repeat=4)),
        *({"visited": list(v)} for v in itertools.product([[], [0], [1]], repeat=4) if any(v)),
        *({"tokens": list(t)} for t in itertools.product([0, 4], repeat=4)),
        *({"to_move": seat} for seat in (1, 2, 3)),
        *({"turn": turn} for turn in (0, 5, 199)),
    ]
    states = np.array([game.load(base | change) for change in changes])
    assert len({planes.tobytes() for planes in game.observe(states, 0, "planes")}) == len(changes)


def test_the_counts_are_scaled_as_declared():
    game = make_game("PictoRace-v0", players=3, max_turns=20)
    start = game.dump(game.start_deal(0))
    state = game.load(
        start | {"pawns": start["stages"], "tokens": [2, 0, 3], "turn": 12, "to_move": 0}
    )
    planes, channels = game.observe(state, 2, "planes"), game.form("planes").channels
    expected = {"own_tokens": [0.6], "rival_tokens": [0.5, 0, 0, 0, 0], "turns_left": [0.5]}
    for name, values in (expected | {"to_move": [0.2], "rivals": [0.4], "placing": [0]}).items():
        assert np.allclose(planes[channels.span(name)].T, values)


@pytest.mark.parametrize("rules", RULE_SETS[::3], ids=str)
def test_rows_and_twins(rules):
    game, states = race(rules)
    seats = np.arange(len(states)) % game.players
    planes = game.observe(states, seats, "planes")
    alone = [game.observe(*pair, "planes") for pair in zip(states, seats, strict=True)]
    assert np.array_equal(planes, alone)
    turned = game.observe(game.symmetric(states, 1)[0], seats, "planes")
    assert np.array_equal(turned, np.rot90(planes, axes=(2, 3)))
    assert game.observe(states, form="graph")["edges"].shape[0] == len(states)
    usual = make_game("PictoRace-v0", variant=game.options["variant"]).form("graph").space()
    assert pickle.loads(pickle.dumps(game.form("graph"))).space() == usual


def test_a_game_refuses_a_form_that_it_lacks():
    game = make_game("Bistrio-v0")
    with pytest.raises(LudiError, match=r"Bistrio.*'planes'.*choose from: flat"):
        game.observe(game.start_deal(0), form="planes")


def test_a_field_is_read_only_from_an_observation_of_its_layout():
    dice, race = make_game("Bistrio-v0"), make_game("PictoRace-v0")
    with pytest.raises(LudiError, match=r"79 values, not \(199,\)"):
        dice.layout.read(race.observe(race.start_deal(0)), "totals")
    with pytest.raises(LudiError, match="did you mean 'own_pawn'"):
        race.form("graph").channels.span("own_pawns")
