"""YAML that users write, and YAML that is written for them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from marlctl_shared.errors import InputError


@contextmanager
def users_yaml(path: Path, kind: str, most_bytes: int) -> Iterator[bytes]:
    """The file's text. An error within the block names the file."""
    try:
        with path.open("rb") as file:
            text = file.read(most_bytes + 1)
        if len(text) > most_bytes:
            raise InputError(f"a {kind} file may hold {most_bytes:,} bytes at most")
        yield text
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"{path} has a stray byte at position {error.position}: save it as UTF-8") from None
    except (yaml.YAMLError, InputError) as error:
        raise InputError(f"{path}: {error}".replace('in "<byte string>", ', "at ")) from None


class _Dumper(yaml.SafeDumper):
    """Quotes any text that `--config` would take for a number or for nothing, such as 1e-3."""


_Dumper.add_implicit_resolver(
    "!other", re.compile(r"(?i)[-+.\d_e]+$|[-+]?(nan|inf|infinity)$|(none|null|true|false|yes|no)$"), None
)


def as_yaml(document: Any) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False)


def as_comment(text: str) -> str:
    """One line of YAML, even if the text holds a user's line breaks."""
    return "# " + "".join(character if character.isprintable() else " " for character in text) + "\n"
