"""Which of Bistrio's shipped models plays which rules."""

from ludi_envs.game import Game


def model_name(game: Game) -> str:
    return "bistrio-solo" if game.players == 1 else "bistrio"
