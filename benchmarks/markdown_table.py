"""Printing a benchmark's results as the docs' tables."""


def table(*header: str) -> None:
    print(f"\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
