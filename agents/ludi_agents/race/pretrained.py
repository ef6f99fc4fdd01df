"""Which of Picto Race's shipped models plays which rules."""

from ludi_envs.game import Game


def model_name(game: Game) -> str:
    return "race-selfplay"
