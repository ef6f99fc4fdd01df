"""What the page may ask of the server. The page knows no rules: it shows what it is sent."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ludi_cli.play import views
from ludi_cli.play.history import HUMAN, History, short_name
from ludi_cli.play.live_game import LiveGame
from ludi_cli.play.server import make_app, read_body
from ludi_cli.play.session import Session, UnknownGameError
from ludi_envs.errors import LudiError, shown


class _Empty(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _NewGame(_Empty):
    seats: list[str] | None = None
    variant: str | None = None


class _Turn(_Empty):
    step: int
    """The step that the page was showing, so that a stale move is refused."""


class _Move(_Turn):
    action: int


class _Hint(_Turn):
    agent: str


def playing_app(session: Session) -> Starlette:
    def setup(_: _Empty) -> views.View:
        return {
            "agents": [{"spec": spec, "name": short_name(spec)} for spec in session.agents],
            "human": HUMAN,
            "variants": list(session.game.option("variant").choices),
            "max_players": session.game.option("players").high,
        }

    def new_game(asked: _NewGame) -> views.View:
        return summary(_Empty(), session.open(asked.seats, asked.variant))

    def summary(_: _Empty, key: str) -> views.View:
        return {"id": key, **views.summary(session.live_game(key).history)}

    def step(_: _Empty, key: str, number: int) -> views.View:
        return views.step(session.live_game(key).history, number, is_live=True)

    def move(asked: _Turn, key: str) -> views.View:
        live = session.live_game(key)
        if not live.moving.acquire(blocking=False):
            raise HTTPException(409, "another move of this game is under way")
        try:
            _require_current(live, asked)
            if isinstance(asked, _Move):
                live.play(asked.action)
            else:
                live.let_agent_move()
        finally:
            live.moving.release()
        return {"saved": session.save_if_finished(live)}

    def hint(asked: _Hint, key: str) -> views.View:
        live = session.live_game(key)
        _require_current(live, asked)
        return live.hint(session.check_agent(asked.agent))._asdict()

    def save(_: _Empty, key: str) -> views.View:
        return {"saved": session.save(session.live_game(key))}

    return make_app(
        [
            _route("/api/setup", setup),
            _route("/api/games", new_game, _NewGame),
            _route("/api/games/{key}", summary),
            _route("/api/games/{key}/steps/{number:int}", step),
            _route("/api/games/{key}/move", move, _Move),
            _route("/api/games/{key}/agent-move", move, _Turn),
            _route("/api/games/{key}/hint", hint, _Hint),
            _route("/api/games/{key}/save", save, _Empty),
        ]
    )


def replaying_app(history: History) -> Starlette:
    return make_app(
        [
            _route("/api/setup", lambda _: {"replay": {"id": "replay", **views.summary(history)}}),
            _route(
                "/api/games/replay/steps/{number:int}",
                lambda _, number: views.step(history, number, is_live=False),
            ),
        ]
    )


def _require_current(live: LiveGame, asked: _Turn) -> None:
    current = len(live.history.moments) - 1
    if asked.step != current:
        raise HTTPException(409, f"that was for step {asked.step}, but the game is at {current}")


def _route(path: str, answer: Callable[..., Any], posted: type[_Empty] | None = None) -> Route:
    """A GET, or a POST of the `posted` fields. `answer` gets them, and the path's parameters."""

    async def endpoint(request: Request) -> Response:
        asked = _parse(posted, await read_body(request)) if posted else _Empty()
        try:
            return JSONResponse(await _in_thread(lambda: answer(asked, **request.path_params)))
        except UnknownGameError as error:
            raise HTTPException(404, str(error)) from None
        except asyncio.CancelledError:  # by Ctrl-C, which needs no traceback
            raise HTTPException(503, "the page has been stopped") from None

    return Route(path, endpoint, methods=["POST" if posted else "GET"])


def _parse(fields: type[_Empty], body: bytes) -> _Empty:
    try:
        return fields.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "body"
        raise LudiError(f"bad request, at {shown(place)}: {first['msg']}") from None


async def _in_thread(work: Callable[[], Any]) -> Any:
    """Not in Starlette's pool, where an agent that never returns would outlive Ctrl-C."""
    outcome: concurrent.futures.Future[Any] = concurrent.futures.Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)
