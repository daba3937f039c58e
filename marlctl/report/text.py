"""Users' names as text, wherever they end up."""

import re
from collections.abc import Iterable

_LATEX = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {character: "{" + character + "}" for character in "[]*'`"}  # options of `\\`, and ligatures
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "†": r"\dag{}",
    }
)


def escaped(character: str) -> str:
    return character.encode("unicode_escape").decode()


def printable(text: object) -> str:
    """One line, with no control characters, nor the stray bytes that a file's name can hold."""
    return "".join(each if each.isprintable() else escaped(each) for each in str(text))


def markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#@]|:(?=//)|(?<=www)\.", r"\\\g<0>", text)


def latex(text: str) -> str:
    """What would stop pdfLaTeX is spelt as its code point."""
    spelt = re.sub(r"[^\0-\xff†]|[«»ÐÞðþ]", lambda match: escaped(match[0]), text)
    return re.sub(r"^-(?=\d)", "$-$", re.sub(r"-(?=-)", "-{}", spelt.translate(_LATEX)))


def spreadsheet(text: str) -> str:
    """With an apostrophe before what would be run as a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def file_stem(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", text)[:100].strip("-")


def distinct(names: Iterable[str], separator: str = " #") -> list[str]:
    """Numbers the repeats. Letter case tells nothing apart in marl-eval, nor on some disks."""
    taken: dict[str, str] = {}
    for name in names:
        candidate, copy = name, 1
        while candidate.lower() in taken:
            copy += 1
            candidate = f"{name}{separator}{copy}"
        taken[candidate.lower()] = candidate
    return list(taken.values())
