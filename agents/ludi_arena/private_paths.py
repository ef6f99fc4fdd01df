"""Hiding absolute paths in what is published, since they tell of a person's machine."""

import re

ELIDED = "…/"  # in place of a path's folders

_ROOT = r"""(?:
    \b[A-Za-z]:[\\/]                            # a drive
  | file://+
  | (?: (?<![\w./\\~)\]<…]) | (?<=\dm) )        # after no word, or after a colour's escape code:
    (?: /(?![/\s]) | \\\\(?=\w+\\+\w) )         # a slash, or a server's name
)"""
_WORD = r"""(?: [^\s"'\\/<>()] | (?<=\w)'(?=\w) | \([\w ]*\) )++"""
_FOLDER = rf"""(?:
    {_WORD} [\\/]+
  | (?: (?![^\s\\/]*(?:\.[A-Za-z]\w*,?|[:;])[ ])  # a file's name or a clause ends the path
        {_WORD} [ ] ){{1,7}}
    (?![^\s\\/]*:)                              # a drive or a URL begins another
    {_WORD} [\\/]+ (?!\d+(?:\s|$))              # "3/4" is no folder
)"""
_PATH = re.compile(rf"""{_ROOT} {_FOLDER}+ (?=[^\s"'\\/])""", re.VERBOSE)
_QUOTED_PATH = re.compile(
    rf"""(?<=(["'])) {_ROOT} [^"'\n(]* [\\/] (?=[^"'\n\\/]+ [\\/]? (?:\1|\())""", re.VERBOSE
)
_FRAME = re.compile(r'([ |]*)File "')  # the bars are those of an exception group
_STRING_OR_COMMENT = re.compile(r""""[^"]*"?|'[^']*'?|#.*""")


def without_paths(text: str) -> str:
    """`text` with each absolute path cut down to its last name.

    In the lines of code that a traceback quotes, a slash divides. There, only strings and comments
    are changed.
    """
    lines, code_indent = [], None
    for line in text.split("\n"):
        if code_indent and line.startswith(code_indent):
            lines.append(_STRING_OR_COMMENT.sub(lambda found: _elided(found[0]), line))
        else:
            frame = _FRAME.match(line)
            code_indent = f"{frame[1]}  " if frame else None
            lines.append(_elided(line))
    return "\n".join(lines)


def _elided(line: str) -> str:
    return _PATH.sub(ELIDED, _QUOTED_PATH.sub(ELIDED, line))
