"""Pages and spreadsheets in which users' text stays text."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2

from ludi_arena.faults import ELIDED, without_paths
from ludi_arena.output import text


def render_page(template: str, folder: str = "", /, **values: Any) -> str:
    """One of this folder's templates, filled in. It finds the shared sentences under `say`.

    No absolute path is shown. One that starts at `folder` keeps all that follows, and any other
    only its last name.
    """

    def public(value: Any) -> Any:
        if type(value) is not str:  # a macro's markup has been through here already
            return value
        return without_paths(value.replace(folder, ELIDED) if folder else value)

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ludi_arena.output", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=public,
    )
    return environment.get_template(template).render(say=text, public=public, **values)


def csv_text(rows: Sequence[Mapping[str, Any]]) -> str:
    """Rows that have the same keys, under a header."""
    sheet = io.StringIO()
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    csv.writer(sheet).writerows(map(_cell, line) for line in lines)
    return sheet.getvalue()


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
