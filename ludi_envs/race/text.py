"""Picto Race in words and characters."""

from ludi_envs.constants import OVER, TO_MOVE, Position, State
from ludi_envs.race import tiles
from ludi_envs.race.constants import DIRECTIONS, HOLE, PAWNS, STAGES, UNPLACED, Variant
from ludi_envs.race.position import board_tiles
from ludi_envs.race.rules import RaceRules

STAGE_LETTERS = "ABCDEF"


def describe(rules: RaceRules, variant: Variant, state: State, action: int) -> str:
    cells = rules.size**2
    if action == 5 * cells:
        return "pass"
    cell, direction = (action, None) if action < cells else divmod(action - cells, 4)
    row, column = divmod(cell, rules.size)
    tile = f"the {tiles.name(variant, board_tiles(variant, state)[cell])} at ({row}, {column})"
    stages = state[STAGES : STAGES + rules.stages].tolist()
    stage = f" with stage {STAGE_LETTERS[stages.index(cell)]}" if cell in stages else ""
    if direction is not None:
        return f"slide {tile}{stage} {DIRECTIONS[direction]}"
    verb = "start on" if state[PAWNS + state[TO_MOVE]] == UNPLACED else "move to"
    return f"{verb} {tile}{stage}"


def board_in_words(variant: Variant, position: Position) -> str:
    cells = [
        ["hole" if tile == HOLE else tiles.name(variant, tile) for tile in line.split()]
        for line in position["board"]
    ]
    for letter, (row, column) in zip(STAGE_LETTERS, position["stages"], strict=False):
        cells[row][column] += f" with stage {letter}"
    for seat, pawn in enumerate(position["pawns"]):
        if pawn:
            cells[pawn[0]][pawn[1]] += f" under pawn {seat}"
    return " ".join(f"Row {row}: {', '.join(line)}." for row, line in enumerate(cells))


def draw(rules: RaceRules, position: Position, state: State) -> str:
    cells = [line.split() for line in position["board"]]
    for letter, (row, column) in zip(STAGE_LETTERS, position["stages"], strict=False):
        cells[row][column] += letter
    for seat, pawn in enumerate(position["pawns"]):
        if pawn:
            cells[pawn[0]][pawn[1]] += f"@{seat}"
    width = max(6, *(len(cell) + 1 for line in cells for cell in line))
    lines = [
        f"Picto Race: {status(rules, position, state)}",
        "    " + "".join(f"{f'[{column}]':{width}}" for column in range(rules.size)),
        *(
            f"[{row}] " + "".join(f"{cell:{width}}" for cell in line)
            for row, line in enumerate(cells)
        ),
    ]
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
        return "out of turns"
    if None in position["pawns"]:
        return f"seat {position['to_move']} to place its pawn"
    turn = position["turn"] // rules.players + 1
    return f"turn {turn} of {rules.max_turns}, seat {position['to_move']} to move"
