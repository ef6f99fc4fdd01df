import pytest

from ludi_arena.private_paths import without_paths


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("cannot find /home/my files/class 4/w.pt today", "cannot find …/w.pt today"),
        (r"no C:\Users\Jo Smith\Program Files (x86)\w.pt here", "no …/w.pt here"),
        ("in /Users/jo/Jo's work/Smith, Jo (1)/w.pt", "in …/w.pt"),
        (r"in \\school\all pupils\w.pt", "in …/w.pt"),
        ("No such file: '/home/my files/my w.pt'", "No such file: '…/my w.pt'"),
        ("copy /home/a b/c to /tmp/d e/f", "copy …/c to …/f"),
        (r"path:/a/b/c, file:///a/d or C:\e\f", "path:…/c, …/d or …/f"),
        ("/home/a/w.pt is bad and/or old", "…/w.pt is bad and/or old"),
        ("/home/a/data failed 3/4 times", "…/data failed 3/4 times"),
        ("/home/a/agent.py:Agent(path=data/w.pt)", "…/agent.py:Agent(path=data/w.pt)"),
        ("unsupported operand type(s) for /: 'a/b' and 'int'", None),
        ("1 / 2 is not 3/4 or a/b", None),
        ("see https://example.invalid/a/b", None),
    ],
)
def test_a_path_keeps_only_its_last_name(text, shown):
    assert without_paths(text) == (shown or text) == without_paths(shown or text)


@pytest.mark.parametrize("margin", ["", "    | "])
def test_a_tracebacks_code_loses_only_the_paths_in_its_strings_and_comments(margin):
    def traceback(folder):
        lines = [
            f'  File "{folder}a.py", line 3, in act',
            f"    return load('{folder}w.pt') /n/2 + total /n/2  # from {folder}old.py",
            "OSError: tried",
            f"    {folder}w.pt",
        ]
        return "\n".join(margin + line for line in lines)

    assert without_paths(traceback("/home/my files/")) == traceback("…/")
