"""The race's 8 symmetries: the grid turned by quarters, and mirrored or not."""

import numpy as np

from ludi_envs.constants import State
from ludi_envs.race.rules import RaceRules
from ludi_envs.race.state import PAWNS, STAGES, TILES, UNPLACED

N_SYMMETRIES = 8


def twins(rules: RaceRules, states: State, k: int) -> tuple[State, np.ndarray]:
    """The states under symmetry `k`, and for each state and action the action in its twin."""
    size, cells = rules.size, rules.size**2
    turned = np.rot90(np.arange(cells).reshape(size, size), k % 4)
    origins = (np.fliplr(turned) if k >= 4 else turned).ravel()
    image = np.argsort(origins)  # each cell's number in the twin

    after = states.copy()
    sets = states[:, TILES:PAWNS].astype("<i8").view(np.uint8)
    bits = np.unpackbits(sets, axis=1, bitorder="little").reshape(-1, PAWNS - TILES, 64)
    bits[..., :cells] = bits[..., origins]
    after[:, TILES:PAWNS] = np.packbits(bits, axis=2, bitorder="little").view("<i8")[..., 0]
    for first, count in ((PAWNS, rules.players), (STAGES, rules.stages)):
        places = states[:, first : first + count]
        after[:, first : first + count] = np.where(places == UNPLACED, UNPLACED, image[places])

    steps, inner = [-size, 1, size, -1], size + 1
    directions = [steps.index(image[inner + step] - image[inner]) for step in steps]
    slides = cells + 4 * image[:, np.newaxis] + directions
    return after, np.tile(np.concatenate([image, slides.ravel(), [5 * cells]]), (len(states), 1))
