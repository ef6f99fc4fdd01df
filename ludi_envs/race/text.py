"""Picto Race in words and characters."""

from collections.abc import Callable

from ludi_envs.constants import OVER, TO_MOVE, Position, State
from ludi_envs.race import tiles
from ludi_envs.race.constants import DIRECTIONS, Variant
from ludi_envs.race.position import board_tiles
from ludi_envs.race.rules import RaceRules
from ludi_envs.race.state import PAWNS, STAGES, UNPLACED

STAGE_LETTERS = "ABCDEF"


def cell_and_direction(rules: RaceRules, action: int) -> tuple[int, int | None]:
    """The parts of any action but the pass. A pawn's move has no direction."""
    cells = rules.size**2
    return (action, None) if action < cells else divmod(action - cells, 4)


def describe(rules: RaceRules, variant: Variant, state: State, action: int) -> str:
    if action == 5 * rules.size**2:
        return "pass"
    cell, direction = cell_and_direction(rules, action)
    row, column = divmod(cell, rules.size)
    tile = f"the {tiles.name(variant, board_tiles(variant, state)[cell])} at ({row}, {column})"
    stages = state[STAGES : STAGES + rules.stages].tolist()
    stage = f" with stage {STAGE_LETTERS[stages.index(cell)]}" if cell in stages else ""
    if direction is not None:
        return f"slide {tile}{stage} {DIRECTIONS[direction]}"
    verb = "start on" if state[PAWNS + state[TO_MOVE]] == UNPLACED else "move to"
    return f"{verb} {tile}{stage}"


def board_in_words(variant: Variant, position: Position) -> str:
    cells = [[tiles.name(variant, tile) for tile in line.split()] for line in position["board"]]
    for letter, (row, column) in zip(STAGE_LETTERS, position["stages"], strict=False):
        cells[row][column] += f" with stage {letter}"
    for seat, pawn in enumerate(position["pawns"]):
        if pawn:
            cells[pawn[0]][pawn[1]] += f" under pawn {seat}"
    return " ".join(f"Row {row}: {', '.join(line)}." for row, line in enumerate(cells))


def draw(
    rules: RaceRules, position: Position, state: State, label: Callable[[str], str] = str
) -> str:
    """Tiles are written as in a position, or as `label` renames them."""
    cells = [[label(tile) for tile in line.split()] for line in position["board"]]
    for letter, (row, column) in zip(STAGE_LETTERS, position["stages"], strict=False):
        cells[row][column] += f"[{letter}]"
    for seat, pawn in enumerate(position["pawns"]):
        if pawn:
            cells[pawn[0]][pawn[1]] += f"@{seat}"
    widths = [max(4, *map(len, column)) + 2 for column in zip(*cells, strict=True)]
    rows = [[str(column) for column in range(rules.size)], *cells]
    lines = [
        f"Picto Race: {status(rules, position, state)}",
        *(
            f"{name} | " + "".join(map(str.ljust, row, widths))
            for name, row in zip([" ", *range(rules.size)], rows, strict=True)
        ),
    ]
    if rules.fixed_stages:
        lines.append("A tile that carries a stage cannot be slid.")
    for seat, tokens in enumerate(position["tokens"]):
        visited = " ".join(STAGE_LETTERS[stage] for stage in position["visited"][seat]) or "none"
        lines.append(
            f"@{seat}  stages: {visited}   slides: {'unlimited' if tokens is None else tokens}"
        )
    return "".join(line.rstrip() + "\n" for line in lines)


def status(rules: RaceRules, position: Position, state: State) -> str:
    for seat, visited in enumerate(position["visited"]):
        if len(visited) == rules.stages:
            return f"seat {seat} has won"
    if state[OVER]:
        counts = [len(visited) for visited in position["visited"]]
        leaders = [str(seat) for seat, count in enumerate(counts) if count == max(counts)]
        if not rules.tiebreak or len(leaders) == rules.players:
            return "out of turns"
        winners = (
            f"seat {leaders[0]} wins" if len(leaders) == 1 else f"seats {', '.join(leaders)} win"
        )
        return f"out of turns: {winners} on stages"
    if None in position["pawns"]:
        return f"seat {position['to_move']} to place its pawn"
    turn = position["turn"] // rules.players + 1
    return f"turn {turn} of {rules.max_turns}, seat {position['to_move']} to move"
