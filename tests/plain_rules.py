"""Both games in plain Python, on positions, to compare the compiled rules against."""

import copy
import functools
import itertools

# Bistrio

USUAL_PRICES = (3, 1, 30, 50)


def is_line(dice, cells, runs):
    colours, faces = {die // 3 for die in cells}, [dice[die] for die in cells]
    if len(colours) == 2:
        return False
    if len(set(faces)) == 1:
        return True
    is_run = sorted(faces) == list(range(min(faces), min(faces) + 3))
    return is_run and (runs == "permissive" or faces[1] == sorted(faces)[1])


def touching(cells):
    for row, column in cells:
        for down, right in ((0, 1), (1, 0)):
            if (row - down, column - right) not in cells:
                run = [(row, column)]
                while (step := (run[-1][0] + down, run[-1][1] + right)) in cells:
                    run.append(step)
                if len(run) > 1:
                    yield run


def layout_points(dice, layout, runs, prices=USUAL_PRICES):
    """The points of dice laid as `layout` says, or None if the crossword rule is broken."""
    each_line, crossing, hollow, full = prices
    grid = {cell: die for die, cell in enumerate(layout) if cell is not None}
    lines = list(touching(grid))
    if len(grid) != sum(cell is not None for cell in layout):
        return None
    if not all(len(line) == 3 and is_line(dice, [grid[c] for c in line], runs) for line in lines):
        return None
    if grid and all(max(axis) - min(axis) == 2 for axis in zip(*grid, strict=True)):
        if len(grid) == 9:
            return full
        if len(grid) == 8 and tuple(min(axis) + 1 for axis in zip(*grid, strict=True)) not in grid:
            return hollow
    crossings = sum(sum(cell in line for line in lines) == 2 for cell in grid)
    return each_line * len(lines) + crossing * crossings


@functools.cache
def best_points(dice, runs, prices=USUAL_PRICES):
    """Grow every group of crossing lines, die by die, then add up groups that share no die."""
    lines = [line for line in itertools.permutations(range(9), 3) if is_line(dice, line, runs)]
    best_of_group, seen = {}, set()

    def grow(grid):
        key = frozenset(grid.items())
        if key in seen or any(len(run) > 3 for run in touching(grid)):
            return
        seen.add(key)
        cell_of = {die: cell for cell, die in grid.items()}
        points = layout_points(dice, [cell_of.get(die) for die in range(9)], runs, prices)
        if points is not None:
            group = frozenset(cell_of)
            best_of_group[group] = max(points, best_of_group.get(group, 0))
        for line in lines:
            for place, die in enumerate(line):
                for down, right in ((0, 1), (1, 0)) if die in cell_of else ():
                    row, column = cell_of[die]
                    laid = {
                        (row + (i - place) * down, column + (i - place) * right): line[i]
                        for i in range(3)
                    }
                    if all(grid.get(c, d) == d and cell_of.get(d, c) == c for c, d in laid.items()):
                        grow(grid | laid)

    for line in lines:
        if line[0] < line[2]:
            grow({(0, column): die for column, die in enumerate(line)})

    def best(free):
        fitting = (group for group in best_of_group if group <= free)
        return max((best_of_group[group] + best(free - group) for group in fitting), default=0)

    return best(frozenset(range(9)))


def bistrio_legal(rules, position, score, top=50):
    free = [die for die in range(9) if not position["locked"][die]]
    if score(position["dice"]) == top or (
        rules["variant"] == "four_rolls" and position["rolls"] == 4
    ):
        return [0]
    most = len(free) - (rules["variant"] == "set_aside")
    chosen = (dice for count in range(1, most + 1) for dice in itertools.combinations(free, count))
    return sorted([0, *(sum(1 << die for die in dice) for dice in chosen)])


def bistrio_play(rules, position, action, reroll, next_throw, score):
    """The position afterwards, and the shares if the game is over."""
    after, points = copy.deepcopy(position), score(position["dice"])
    if action:
        for die in range(9):
            if action >> die & 1:
                after["dice"][die] = reroll[die]
            elif rules["variant"] == "set_aside":
                after["locked"][die] = True
        after["rolls"] += 1
        sort_dice(after)
        if not rules["must_improve"] or score(after["dice"]) > points:
            return after, None
        points = 0
    seat, totals = position["to_move"], after["scores"]
    totals[seat] += points
    after["to_move"] = (seat + 1) % rules["players"]
    after["round"] += after["to_move"] == 0
    reached = rules["target"] is not None and max(totals) >= rules["target"]
    if after["round"] == rules["rounds"] or (
        reached and (not rules["finish_round"] or after["to_move"] == 0)
    ):
        return after, [(total == max(totals)) / totals.count(max(totals)) for total in totals]
    after.update(dice=list(next_throw), locked=[False] * 9, rolls=1)
    sort_dice(after)
    return after, None


def sort_dice(position):
    dice = sorted(
        (die // 3, position["dice"][die], not position["locked"][die]) for die in range(9)
    )
    position["dice"] = [face for _, face, _ in dice]
    position["locked"] = [not free for _, _, free in dice]


# Picto Race

STEPS = ((-1, 0), (0, 1), (1, 0), (0, -1))


def grid_of(position):
    rows = (line.split() for line in position["board"])
    return {(r, c): tile for r, row in enumerate(rows) for c, tile in enumerate(row)}


def race_legal(rules, position):
    grid, size, seat = grid_of(position), len(position["board"]), position["to_move"]
    others = [tuple(pawn) for s, pawn in enumerate(position["pawns"]) if pawn and s != seat]
    if position["pawns"][seat] is None:
        return [
            r * size + c
            for (r, c), tile in grid.items()
            if {r, c} & {0, size - 1}
            and tile not in "*."
            and [r, c] not in position["stages"]
            and (r, c) not in others
        ]
    legal, (row, column) = [], position["pawns"][seat]
    here, needed = grid[row, column], 2 if rules["variant"] == "jungle_hard" else 1
    for down, right in STEPS:
        for distance in range(1, 2 if here == "*" else size):
            cell = row + distance * down, column + distance * right
            tile = grid.get(cell, ".")
            if tile == ".":
                break
            matches = "*" in (here, tile) or sum(map(str.__eq__, here, tile)) >= needed
            if matches and (rules["share_tiles"] or cell not in others):
                legal.append(cell[0] * size + cell[1])
            if cell in others:
                break
    for (r, c), tile in grid.items() if position["tokens"][seat] != 0 else ():
        if rules.get("fixed_stages") and [r, c] in position["stages"]:
            continue
        for direction, (down, right) in enumerate(STEPS):
            if tile != "." and grid.get((r + down, c + right)) == ".":
                legal.append(size * size + 4 * (r * size + c) + direction)
    return sorted(legal) or [5 * size * size]


def race_play(rules, position, action):
    after, size, seat = copy.deepcopy(position), len(position["board"]), position["to_move"]
    players = rules["players"]
    if position["pawns"][seat] is None:
        after["pawns"][seat] = list(divmod(action, size))
        after["to_move"] = max(seat - 1, 0)
        return after, None
    if action < size * size:
        after["pawns"][seat] = cell = list(divmod(action, size))
        if cell in after["stages"]:
            after["visited"][seat] = sorted({*after["visited"][seat], after["stages"].index(cell)})
    elif action < 5 * size * size:
        cell, direction = divmod(action - size * size, 4)
        grid, source = grid_of(position), divmod(cell, size)
        hole = source[0] + STEPS[direction][0], source[1] + STEPS[direction][1]
        grid[hole], grid[source] = grid[source], "."
        after["board"] = [" ".join(grid[r, c] for c in range(size)) for r in range(size)]
        for key in ("pawns", "stages"):
            after[key] = [list(hole) if tuple(place) == source else place for place in after[key]]
        if after["tokens"][seat] is not None:
            after["tokens"][seat] -= 1
    after["turn"] += 1
    after["to_move"] = (seat + 1) % players
    if len(after["visited"][seat]) == rules["stages"]:
        return after, [float(other == seat) for other in range(players)]
    if after["turn"] < players * rules["max_turns"]:
        return after, None
    counts = [len(visited) * (rules.get("tiebreak") == "stages") for visited in after["visited"]]
    return after, [(count == max(counts)) / counts.count(max(counts)) for count in counts]


def is_connected(cells):
    cells = set(cells)
    group, edge = set(), [next(iter(cells))]
    while edge:
        row, column = cell = edge.pop()
        if cell in cells and cell not in group:
            group.add(cell)
            edge += [(row + down, column + right) for down, right in STEPS]
    return group == cells


def race_route(rules, position, seat):
    """The fewest moves through a seat's remaining stages with no slide, or None."""
    size, stages = len(position["board"]), [tuple(stage) for stage in position["stages"]]
    frontier = {(tuple(position["pawns"][seat]), frozenset(position["visited"][seat]))}
    seen = set(frontier)
    for moves in itertools.count():
        if not frontier or any(len(visited) == len(stages) for _, visited in frontier):
            return moves if frontier else None
        reached = set()
        for cell, visited in frontier:
            pawns = [list(cell) if s == seat else pawn for s, pawn in enumerate(position["pawns"])]
            here = {**position, "pawns": pawns, "to_move": seat, "tokens": [0] * len(pawns)}
            for landing in (divmod(a, size) for a in race_legal(rules, here) if a < size * size):
                reached.add((landing, visited | {i for i, s in enumerate(stages) if s == landing}))
        frontier = reached - seen
        seen |= reached
    return None
