"""What the page may ask of the server. The page knows no rules: it shows what it is sent."""

import bisect
from collections.abc import Callable
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException

from ludi_cli.play import advice, views
from ludi_cli.play.live_game import LiveGame
from ludi_cli.play.names import HUMAN, short_name, shortened
from ludi_cli.play.record_file import RESULTS, RecordFile
from ludi_cli.play.server import make_app, route
from ludi_cli.play.session import Session
from ludi_cli.play.views import View
from ludi_envs.errors import LudiError, printable, shown
from ludi_envs.game import Game

_GAMES_A_PAGE = 50


def playing_app(session: Session) -> Starlette:
    """The app for playing. A request names the `step` on show, so that a stale one is refused."""
    app = make_app()

    def settable(options: dict[str, Any]) -> dict[str, Any]:
        if others := options.keys() - views.settable(session.game).keys():
            raise LudiError(f"bad request, at {shown(min(others))}: the page cannot set that")
        return options

    def offered(game: Game) -> View:
        return {"agents": [{"spec": s, "name": short_name(s)} for s in session.offered(game)]}

    def game_at(key: str, step: int) -> LiveGame:
        live = session.live_game(key)
        if step != (current := len(live.history.moments) - 1):
            raise HTTPException(409, f"that was for step {step}, but the game is at {current}")
        return live

    def make_move(key: str, step: int, play: Callable[[LiveGame], None]) -> View:
        live = session.live_game(key)
        if not live.moving.acquire(blocking=False):
            raise HTTPException(409, "another move of this game is under way")
        try:
            play(game_at(key, step))
        finally:
            live.moving.release()
        try:
            return {"saved": session.save_if_finished(live)}
        except LudiError as error:  # the move itself was made
            return {"saved": None, "save_error": str(error)}

    @route(app, "GET", "/api/setup")
    def setup() -> View:
        return {
            "human": HUMAN,
            "max_players": session.game.option("players").high,
            "options": views.option_fields(session.game),
            "position": session.position and shortened(session.position.name),
            "game_in_progress": session.game_in_progress(),
        }

    @route(app, "POST", "/api/agents")
    def agents(seats: list[str] | None = None, from_position: bool = True, **options: Any) -> View:
        try:
            changes = settable(options) | {"players": len(seats or session.seats)}
            game, _ = session.rules(changes, from_position)
        except LudiError as error:  # an ordinary answer, while a form is half filled in
            return {"refusal": printable(str(error))}
        return offered(game)

    @route(app, "POST", "/api/games")
    def deal(seats: list[str] | None = None, from_position: bool = True, **options: Any) -> View:
        return summary(session.open(seats, settable(options), from_position))

    @route(app, "GET", "/api/games/{key}")
    def summary(key: str) -> View:
        live = session.live_game(key)
        state = {"id": key, "is_thinking": live.moving.locked()}
        return state | views.summary(live.history) | offered(live.game)

    @route(app, "GET", "/api/games/{key}/steps/{number:int}")
    def show_step(key: str, number: int) -> View:
        return views.step(session.live_game(key).history, number, is_live=True)

    @route(app, "POST", "/api/games/{key}/move")
    def move(key: str, step: int, action: int) -> View:
        return make_move(key, step, lambda live: live.play(action))

    @route(app, "POST", "/api/games/{key}/agent-move")
    def agent_move(key: str, step: int) -> View:
        return make_move(key, step, LiveGame.let_agent_move)

    @route(app, "POST", "/api/games/{key}/hint")
    def hint(key: str, step: int, agent: str) -> View:
        return game_at(key, step).hint(session.check_agent(agent))._asdict()

    @route(app, "POST", "/api/games/{key}/preview")
    def preview(key: str, step: int, action: int) -> View:
        return views.preview(game_at(key, step).history, action)

    @route(app, "GET", "/api/games/{key}/mistakes")
    def mistakes(key: str) -> list[tuple[int, str]]:
        live = session.live_game(key)
        if live.turn != "over":
            raise LudiError("the game is not over")
        return advice.mistakes(live.history)

    @route(app, "POST", "/api/games/{key}/save")
    def save(key: str) -> View:
        return {"saved": session.save(session.live_game(key))}

    return app


def replaying_app(file: RecordFile, opening: dict[str, Any]) -> Starlette:
    """The app that replays a file. It opens on the `game`, `id`, `entrant` and `result` given."""
    app = make_app()

    @route(app, "GET", "/api/setup")
    def setup() -> View:
        return {"replay": opening, "results": RESULTS}

    @route(app, "POST", "/api/search")
    def search(
        game: int, entrant: str | None = None, result: str | None = None, page: int | None = None
    ) -> View:
        """The neighbours of the `game` on show, and a page of the list: by default, its own."""
        listing = file.listing()
        found = listing.find(entrant, result)
        before, after = bisect.bisect_left(found, game), bisect.bisect(found, game)
        last_page = max(len(found) - 1, 0) // _GAMES_A_PAGE
        page = before // _GAMES_A_PAGE if page is None else page
        page = min(max(page, 0), last_page)
        return {
            "games": [listing.item(n) for n in found[page * _GAMES_A_PAGE :][:_GAMES_A_PAGE]],
            "page": page,
            "last_page": last_page,
            "found": len(found),
            "total": len(listing.outcomes),
            "previous": found[before - 1] if before else None,
            "next": found[after] if after < len(found) else None,
            "entrants": listing.entrants,
            "warning": listing.warning,
        }

    @route(app, "GET", "/api/games/{key:int}")
    def summary(key: int, record_id: str | None = None) -> View:
        number, record_id, history = file.find(key, record_id)
        about = {"id": number, "record_id": record_id, "result": history.result()}
        return about | views.summary(history)

    @route(app, "GET", "/api/games/{key:int}/steps/{number:int}")
    def show_step(key: int, number: int, record_id: str | None = None) -> View:
        return views.step(file.history(key, record_id), number, is_live=False)

    @route(app, "GET", "/api/games/{key:int}/mistakes")
    def mistakes(key: int, record_id: str | None = None) -> list[tuple[int, str]]:
        return advice.mistakes(file.history(key, record_id))

    return app
