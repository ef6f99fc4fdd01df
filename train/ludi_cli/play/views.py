"""A game as the page is shown it."""

from typing import Any

from ludi_cli.play.history import HUMAN, History
from ludi_cli.play.rules_text import rules_html
from ludi_envs.constants import State
from ludi_envs.drawing.picture import TABLE_SIDE
from ludi_envs.drawing.svg import to_svg
from ludi_envs.options import whole_number

View = dict[str, Any]

_CAPTIONS_SHOWN = 40


def summary(history: History) -> View:
    return {
        "title": history.game.title,
        "variant": history.game.options["variant"],
        "seats": history.seats,
        "rules": rules_html(history.presenter),
        "last": len(history.moments) - 1,
        "has_notes": bool(history.presenter.notes(history.moments[0].state)),
    }


def step(history: History, number: int, is_live: bool) -> View:
    """One moment. Its `turn` says who is to move after the last one."""
    last = len(history.moments) - 1
    turn = history.turn_at(history.moments[last].state) if is_live else "over"
    picture = history.picture(whole_number("the step", number, 0, last))
    state = history.moments[number].state
    recent = history.moments[max(number + 1 - _CAPTIONS_SHOWN, 0) : number + 1]
    view = {
        "step": number,
        "last": last,
        "turn": turn,
        "status": picture.status,
        "table": to_svg(picture.table),
        "cards": [to_svg(card) for card in picture.cards],
        "captions": [moment.caption for moment in reversed(recent)],
        "headline": recent[-1].caption,
    }
    if number < last:
        return view
    name = history.names[history.game.to_move(state)]
    if turn == "over":
        return view | {"headline": history.result()}
    if turn == "agent":
        return view | {"headline": f"{name} is playing…"}
    headline = "Your turn" if history.seats.count(HUMAN) == 1 else f"Your turn, {name}"
    return view | {"headline": headline, "choices": _choices(history, state)}


def _choices(history: History, state: State) -> View:
    presenter, game = history.presenter, history.game
    notes = presenter.notes(state)
    return {
        "prompt": presenter.prompt(state),
        "idle": game.idle_action,
        "moves": {
            action: {"words": game.describe(state, action), "note": notes.get(action, "")}
            for action in presenter.legal_actions(state)
        },
        "spots": [
            spot._asdict() | {key: getattr(spot, key) / TABLE_SIDE for key in ("x", "y", "side")}
            for spot in presenter.spots(state)
        ],
    }
