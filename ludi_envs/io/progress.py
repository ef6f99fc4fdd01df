"""The progress bar of every long task."""

import contextlib
import importlib.util
import sys
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar(
    label: str, total: int, done: int = 0, *, shown: bool = True
) -> Iterator[Callable[..., None]]:
    """Gives `advance(count=1, note="")`. The bar goes to standard error.

    A note stands beside the bar. Where no bar can be drawn, as in a log file, under another bar
    or in a notebook without ipywidgets, each note is printed as a line.
    """
    if not shown:
        yield lambda count=1, note="": None
        return
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    has_widgets = importlib.util.find_spec("ipywidgets") is not None
    drawn = has_widgets if console.is_jupyter else console.is_terminal
    drawn = drawn and not hasattr(sys.stderr, "rich_proxied_file")
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
        console=console,
        transient=True,
        refresh_per_second=4,
        redirect_stdout=sys.stdout.isatty(),
    )
    task = bar.add_task(label, total=total, completed=done, note="")

    def advance(count: int = 1, note: str = "") -> None:
        bar.advance(task, count)
        if note and drawn:
            bar.update(task, note=note)
        elif note:
            print(f"{label}, {bar.tasks[0].completed:,} of {total:,}: {note}", file=sys.stderr)

    with bar if drawn else contextlib.nullcontext():
        yield advance
