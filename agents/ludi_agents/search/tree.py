"""Monte Carlo tree search with chance nodes, for any number of players.

A simulation walks down by UCB, adds one node, and has the game evaluate it: there are no
playouts. Each seat chooses for itself, so a position's value follows its mover's best child.
A chance node starts from the exact mean of a crude estimate of its outcomes, and samples only
how much better than that they turn out, which varies far less than their values do.

A game's `evaluator` module provides the `per_game` functions below, `default_simulations(game)`,
and `new_workspace(game)`: its own tables and scratch space. A value has an entry for each seat.
"""

from typing import Any, NamedTuple

import numpy as np

from ludi_envs.constants import TO_MOVE, State
from ludi_envs.game import Game
from ludi_envs.jit import interface
from ludi_envs.jit.compilation import compiled, inlined
from ludi_envs.jit.states import copy_row
from ludi_envs.jit.structs import struct_type
from ludi_envs.randomness import derive

_PRIOR_SAMPLES = 30  # what the siblings' samples count for in a chance node
_OWN_WEIGHT = 0.3  # of a position's own estimate, against its best child's value

_ROOT, _NONE = 0, 0  # the root is nobody's child
_CHANCE = -1  # in place of a node's number of candidate `moves`

_NODE = struct_type(
    parent=np.int64,
    action=np.int64,  # that led here
    child=np.int64,  # the newest
    sibling=np.int64,  # the next older
    moves=np.int64,  # how many candidates it has
    tried=np.int64,  # how many of those have a child
    visits=np.int64,
    samples=np.int64,  # how many outcomes its `gains` are summed over
)
_OUTCOME = struct_type(key=np.int64, node=np.int64)


@interface.per_game
def begin_search(rules: Any, workspace: Any, root: State) -> float:
    """Prepare `workspace`, and return the difference in value that is worth exploring for."""
    raise NotImplementedError


@interface.per_game
def list_candidates(rules: Any, workspace: Any, state: State, key: int, actions: np.ndarray) -> int:
    """Write the actions in the order to try them, and count them: none where the search stops."""
    raise NotImplementedError


@interface.per_game
def evaluate(
    rules: Any, workspace: Any, state: State, value: np.ndarray, baseline: np.ndarray
) -> None:
    """Write an estimate of a state's value, and a cruder one that `foresee` can average."""
    raise NotImplementedError


@interface.per_game
def foresee(rules: Any, workspace: Any, state: State, action: int, baseline: np.ndarray) -> bool:
    """Whether chance follows an action. If so, write the exact mean of its outcomes' baselines."""
    raise NotImplementedError


class Tree(NamedTuple):
    states: State
    actions: np.ndarray
    nodes: np.ndarray
    outcomes: np.ndarray  # a hash table: the key of a chance node's outcome, and its node
    values: np.ndarray  # by node and seat, as are the next three
    estimates: np.ndarray
    baselines: np.ndarray
    gains: np.ndarray  # the sum of value less baseline, over the outcomes sampled


def new_tree(game: Game, simulations: int) -> Tree:
    nodes = simulations + 1
    return Tree(
        np.empty((nodes, game.state_size), np.int64),
        np.empty(game.n_actions, np.int64),
        np.empty(nodes, _NODE),
        np.empty(2 * nodes, _OUTCOME),
        *np.empty((4, nodes, game.players)),
    )


@compiled
def search(rules: Any, workspace: Any, tree: Tree, root: State, key: int) -> int:
    """The best action after as many simulations as the tree has room for."""
    exploration = begin_search(rules, workspace, root)
    for slot in range(len(tree.outcomes)):
        tree.outcomes[slot].node = _NONE
    copy_row(root, tree.states[_ROOT])
    _add_node(tree, _ROOT, _ROOT, 0)
    _add_position(rules, workspace, tree, _ROOT, key)
    for new in range(1, len(tree.nodes)):
        _back_up(tree, _descend(rules, workspace, tree, new, exploration, key))
        if tree.nodes[_ROOT].moves == 1:
            break
    return tree.nodes[_best_child(tree, _ROOT, 0.0)].action


@compiled
def _descend(rules: Any, workspace: Any, tree: Tree, new: int, exploration: float, key: int) -> int:
    """Walk down to a leaf, which is node `new` unless the search stops there, and return it."""
    nodes, states, node = tree.nodes, tree.states, _ROOT
    while nodes[node].moves:
        if nodes[node].tried == nodes[node].moves:
            node = _best_child(tree, node, exploration)
        elif nodes[node].moves == _CHANCE:
            copy_row(states[nodes[node].parent], states[new])
            luck = interface.draw_luck(rules, states[new], derive(derive(key, new), node))
            interface.play(rules, states[new], nodes[node].action, luck)
            outcome = _find_outcome(tree, node, new)
            if outcome == new:
                _add_node(tree, new, node, 0)
                _add_position(rules, workspace, tree, new, key)
                return new
            node = outcome
        else:
            list_candidates(rules, workspace, states[node], key, tree.actions)
            action = tree.actions[nodes[node].tried]
            nodes[node].tried += 1
            _add_node(tree, new, node, action)
            nodes[new].sibling, nodes[node].child = nodes[node].child, new
            if foresee(rules, workspace, states[node], action, tree.baselines[new]):
                nodes[new].moves = _CHANCE
            else:
                copy_row(states[node], states[new])
                luck = interface.draw_luck(rules, states[new], derive(key, new))
                interface.play(rules, states[new], action, luck)
                _add_position(rules, workspace, tree, new, key)
            return new
    return node


@compiled
def _back_up(tree: Tree, node: int) -> None:
    nodes = tree.nodes
    nodes[node].visits += 1
    while node != _ROOT:
        child, node = node, nodes[node].parent
        nodes[node].visits += 1
        if nodes[node].moves == _CHANCE:
            for sampler in (node, nodes[node].parent):
                nodes[sampler].samples += 1
                for seat in range(tree.values.shape[1]):
                    gain = tree.values[child, seat] - tree.baselines[child, seat]
                    tree.gains[sampler, seat] += gain
        elif node != _ROOT:
            _revalue(tree, node)


@inlined
def _revalue(tree: Tree, node: int) -> None:
    """Blend a position's own estimate with the value of its best child."""
    best, mover = _best_child(tree, node, 0.0), tree.states[node, TO_MOVE]
    # While moves remain untried, one of them may be as good as the estimate says.
    untried = tree.nodes[node].tried < tree.nodes[node].moves
    hopeful = untried and tree.estimates[node, mover] > _value(tree, best, mover)
    weight = 1.0 if hopeful else _OWN_WEIGHT
    for seat in range(tree.values.shape[1]):
        own, searched = tree.estimates[node, seat], _value(tree, best, seat)
        tree.values[node, seat] = weight * own + (1 - weight) * searched


@compiled
def _best_child(tree: Tree, node: int, exploration: float) -> int:
    mover = tree.states[node, TO_MOVE]
    bonus = exploration * np.sqrt(np.log(tree.nodes[node].visits)) if exploration else 0.0
    child = best = tree.nodes[node].child
    best_score = -np.inf
    while child != _NONE:
        score = _value(tree, child, mover)
        if bonus:
            score += bonus / np.sqrt(tree.nodes[child].visits)
        if score >= best_score:  # among equals, the one tried first
            best, best_score = child, score
        child = tree.nodes[child].sibling
    return best


@inlined
def _value(tree: Tree, node: int, seat: int) -> float:
    """A node's value to a seat. A chance node's few samples are drawn towards its siblings'."""
    nodes = tree.nodes
    if nodes[node].moves != _CHANCE:
        return tree.values[node, seat]
    parent = nodes[node].parent
    usual = tree.gains[parent, seat] / max(nodes[parent].samples, 1)
    gains = tree.gains[node, seat] + _PRIOR_SAMPLES * usual
    return tree.baselines[node, seat] + gains / (nodes[node].samples + _PRIOR_SAMPLES)


@inlined
def _add_node(tree: Tree, node: int, parent: int, action: int) -> None:
    new = tree.nodes[node]
    new.parent, new.action, new.child, new.sibling = parent, action, _NONE, _NONE
    new.moves = new.tried = new.visits = new.samples = 0
    for seat in range(tree.values.shape[1]):
        tree.gains[node, seat] = 0.0


@compiled
def _add_position(rules: Any, workspace: Any, tree: Tree, node: int, key: int) -> None:
    state = tree.states[node]
    tree.nodes[node].moves = list_candidates(rules, workspace, state, key, tree.actions)
    evaluate(rules, workspace, state, tree.estimates[node], tree.baselines[node])
    copy_row(tree.estimates[node], tree.values[node])


@inlined
def _find_outcome(tree: Tree, chance: int, new: int) -> int:
    """The child of a chance node that has the state in `new`. If none has, that becomes `new`."""
    key = chance
    for entry in tree.states[new]:
        key = derive(key, entry)
    slot = key % len(tree.outcomes)
    while tree.outcomes[slot].node != _NONE:
        if tree.outcomes[slot].key == key:
            return tree.outcomes[slot].node
        slot = (slot + 1) % len(tree.outcomes)
    tree.outcomes[slot].key, tree.outcomes[slot].node = key, new
    return new
