"""Pages and spreadsheets in which users' text stays text."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from ludi_arena.output import text
from ludi_arena.private_paths import ELIDED, without_paths
from ludi_envs.io.storage import atomic_write
from ludi_envs.wording import count, percentage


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
    environment.globals.update(say=text, public=public, count=count, percentage=percentage)
    return environment.get_template(template).render(**values)


def write_files(folder: Path, contents: Mapping[str, str]) -> None:
    """Write each text under its name. A user's name in it need not be valid Unicode."""
    for name, content in contents.items():
        with atomic_write(folder / name) as file:
            file.write(content.encode(errors="backslashreplace"))


def csv_text(rows: Sequence[Mapping[str, Any]]) -> str:
    """Rows that have the same keys, under a header."""
    sheet = io.StringIO()
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    csv.writer(sheet).writerows(map(_cell, line) for line in lines)
    return sheet.getvalue()


def _cell(value: Any) -> Any:
    """The value, with a quote in front if a spreadsheet would run it as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
