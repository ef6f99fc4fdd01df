"""Monte Carlo tree search with chance nodes, for any number of players.

A simulation walks down by UCB, adds one node, and has the game appraise it: there are no
playouts. Each seat chooses for itself, so a position's value follows its mover's best child.
A chance node starts from the exact mean of a crude estimate of its outcomes, and samples only
how much better than that they turn out, which varies far less than their values do.
"""

from typing import Any, NamedTuple

import numpy as np

from ludi_agents.search.evaluator import appraise, begin_search, foresee, list_candidates
from ludi_envs.constants import TO_MOVE, State
from ludi_envs.game import Game
from ludi_envs.jit import interface
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.randomness import derive

_PRIOR_SAMPLES = 30  # what the siblings' samples count for in a chance node
_OWN_WEIGHT = 0.3  # of a position's own estimate, against its best child's value

_ROOT, _NONE, _CHANCE = 0, 0, -1  # the root is nobody's child
# The columns of `links`. `_MOVES` is the number of candidates, or `_CHANCE`.
_PARENT, _ACTION, _CHILD, _SIBLING, _MOVES, _TRIED, _VISITS, _SAMPLES = range(8)
# The rows of a node's `values`. `_GAINS` sums value less glance over the outcomes sampled.
_VALUE, _ESTIMATE, _GLANCE, _GAINS = range(4)


class Tree(NamedTuple):
    states: State
    links: np.ndarray
    values: np.ndarray
    outcomes: np.ndarray  # a hash table: the key of a chance node's outcome, and its node
    actions: np.ndarray


def new_tree(game: Game, simulations: int) -> Tree:
    nodes = simulations + 1
    return Tree(
        np.empty((nodes, game.state_size), np.int64),
        np.empty((nodes, _SAMPLES + 1), np.int64),
        np.empty((nodes, _GAINS + 1, game.players)),
        np.empty((2 * nodes, 2), np.int64),
        np.empty(game.n_actions, np.int64),
    )


@compiled
def search(rules: Any, notes: Any, tree: Tree, root: State, key: int) -> int:
    """The best action after as many simulations as the tree has room for."""
    exploration = begin_search(rules, notes, root)
    for slot in range(len(tree.outcomes)):
        tree.outcomes[slot, 1] = _NONE
    _copy(root, tree.states[_ROOT])
    _add_node(tree, _ROOT, _ROOT, 0)
    _add_position(rules, notes, tree, _ROOT, key)
    for new in range(1, len(tree.links)):
        _back_up(tree, _descend(rules, notes, tree, new, exploration, key))
        if tree.links[_ROOT, _MOVES] == 1:
            break
    return tree.links[_best_child(tree, _ROOT, 0.0), _ACTION]


@compiled
def _descend(rules: Any, notes: Any, tree: Tree, new: int, exploration: float, key: int) -> int:
    """Walk down to a leaf, which is node `new` unless the search stops there, and return it."""
    links, states, node = tree.links, tree.states, _ROOT
    while links[node, _MOVES]:
        if links[node, _TRIED] == links[node, _MOVES]:
            node = _best_child(tree, node, exploration)
        elif links[node, _MOVES] == _CHANCE:
            _copy(states[links[node, _PARENT]], states[new])
            luck = interface.draw_luck(rules, states[new], derive(derive(key, new), node))
            interface.play(rules, states[new], links[node, _ACTION], luck)
            outcome = _find_outcome(tree, node, new)
            if outcome == new:
                _add_node(tree, new, node, 0)
                _add_position(rules, notes, tree, new, key)
                return new
            node = outcome
        else:
            list_candidates(rules, notes, states[node], key, tree.actions)
            action = tree.actions[links[node, _TRIED]]
            links[node, _TRIED] += 1
            _add_node(tree, new, node, action)
            links[new, _SIBLING], links[node, _CHILD] = links[node, _CHILD], new
            if foresee(rules, notes, states[node], action, tree.values[new, _GLANCE]):
                links[new, _MOVES] = _CHANCE
            else:
                _copy(states[node], states[new])
                luck = interface.draw_luck(rules, states[new], derive(key, new))
                interface.play(rules, states[new], action, luck)
                _add_position(rules, notes, tree, new, key)
            return new
    return node


@compiled
def _back_up(tree: Tree, node: int) -> None:
    links, values = tree.links, tree.values
    links[node, _VISITS] += 1
    while node != _ROOT:
        child, node = node, links[node, _PARENT]
        links[node, _VISITS] += 1
        if links[node, _MOVES] == _CHANCE:
            for pool in (node, links[node, _PARENT]):
                links[pool, _SAMPLES] += 1
                for seat in range(values.shape[2]):
                    gain = values[child, _VALUE, seat] - values[child, _GLANCE, seat]
                    values[pool, _GAINS, seat] += gain
        elif node != _ROOT:
            _revalue(tree, node)


@inlined
def _revalue(tree: Tree, node: int) -> None:
    best, mover, values = _best_child(tree, node, 0.0), tree.states[node, TO_MOVE], tree.values
    # While moves remain untried, one of them may be as good as the estimate says.
    untried = tree.links[node, _TRIED] < tree.links[node, _MOVES]
    hopeful = untried and values[node, _ESTIMATE, mover] > _value(tree, best, mover)
    weight = 1.0 if hopeful else _OWN_WEIGHT
    for seat in range(values.shape[2]):
        own, searched = values[node, _ESTIMATE, seat], _value(tree, best, seat)
        values[node, _VALUE, seat] = weight * own + (1 - weight) * searched


@compiled
def _best_child(tree: Tree, node: int, exploration: float) -> int:
    mover = tree.states[node, TO_MOVE]
    bonus = exploration * np.sqrt(np.log(tree.links[node, _VISITS])) if exploration else 0.0
    child = best = tree.links[node, _CHILD]
    best_score = -np.inf
    while child != _NONE:
        score = _value(tree, child, mover)
        if bonus:
            score += bonus / np.sqrt(tree.links[child, _VISITS])
        if score >= best_score:  # among equals, the one tried first
            best, best_score = child, score
        child = tree.links[child, _SIBLING]
    return best


@inlined
def _value(tree: Tree, node: int, seat: int) -> float:
    """A chance node's few samples are drawn towards those of all its siblings."""
    links, values = tree.links, tree.values
    if links[node, _MOVES] != _CHANCE:
        return values[node, _VALUE, seat]
    parent = links[node, _PARENT]
    usual = values[parent, _GAINS, seat] / max(links[parent, _SAMPLES], 1)
    gains = values[node, _GAINS, seat] + _PRIOR_SAMPLES * usual
    return values[node, _GLANCE, seat] + gains / (links[node, _SAMPLES] + _PRIOR_SAMPLES)


@inlined
def _add_node(tree: Tree, node: int, parent: int, action: int) -> None:
    for column in range(tree.links.shape[1]):
        tree.links[node, column] = 0
    for seat in range(tree.values.shape[2]):
        tree.values[node, _GAINS, seat] = 0.0
    tree.links[node, _PARENT], tree.links[node, _ACTION] = parent, action


@compiled
def _add_position(rules: Any, notes: Any, tree: Tree, node: int, key: int) -> None:
    state, values = tree.states[node], tree.values[node]
    tree.links[node, _MOVES] = list_candidates(rules, notes, state, key, tree.actions)
    appraise(rules, notes, state, values[_ESTIMATE], values[_GLANCE])
    _copy(values[_ESTIMATE], values[_VALUE])


@inlined
def _find_outcome(tree: Tree, chance: int, new: int) -> int:
    """The child of a chance node that has the state in `new`. If none has, that becomes `new`."""
    key = chance
    for entry in tree.states[new]:
        key = derive(key, entry)
    slot = key % len(tree.outcomes)
    while tree.outcomes[slot, 1] != _NONE:
        if tree.outcomes[slot, 0] == key:
            return tree.outcomes[slot, 1]
        slot = (slot + 1) % len(tree.outcomes)
    tree.outcomes[slot, 0], tree.outcomes[slot, 1] = key, new
    return new


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for index in range(len(source)):
        target[index] = source[index]
