"""The rules in words, as they stand under a game's options."""

import html
import inspect
import re
from pathlib import Path

import jinja2

from ludi_cli.play.presenter import BasePresenter
from ludi_envs.drawing.svg import to_svg

_OPENINGS = {"h3": "\n\n", "p": "\n", "li": "\n- "}


def rules_html(presenter: BasePresenter, on_page: bool = True) -> str:
    source = Path(inspect.getfile(type(presenter))).with_name("rules.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    icons = {name: to_svg(scene) for name, scene in presenter.icons().items()}
    return template.render(
        game=presenter.game, on_page=on_page, icons=icons, **presenter.game.options
    )


def rules_text(presenter: BasePresenter) -> str:
    flowed = " ".join(rules_html(presenter, on_page=False).split())
    lines = re.sub(r"\s*<(h3|p|li)\b[^>]*>\s*", lambda tag: _OPENINGS[tag[1]], flowed)
    return html.unescape(re.sub(r"<[^>]+>", "", lines)).strip()
