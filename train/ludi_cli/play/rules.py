"""The rules in words, as they stand under a game's options."""

import functools
import html
import re

import jinja2

from ludi_cli.play.presenter import Presenter


def rules_html(presenter: Presenter) -> str:
    template = _templates().get_template(presenter.rules_template)
    return template.render(game=presenter.game, **presenter.game.options)


def rules_text(presenter: Presenter) -> str:
    flowed = " ".join(rules_html(presenter).split())
    lines = re.sub(r"\s*<(h3|p|li)\b[^>]*>\s*", lambda tag: _OPENINGS[tag[1]], flowed)
    return html.unescape(re.sub(r"<[^>]+>", "", lines)).strip()


_OPENINGS = {"h3": "\n\n", "p": "\n", "li": "\n- "}


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("ludi_cli.play")
    return jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
