"""Refusing what needs an extra that is not installed."""

from importlib.util import find_spec

from marlctl_shared.errors import InputError


def install_advice(extra: str) -> str:
    return f"In marlctl's source folder, run: pip install '.[{extra}]'"


def missing_extra(extra: str, purpose: str, cause: object = None) -> InputError:
    detail = f" ({cause})" if cause else ""
    return InputError(f"{purpose} needs the {extra} extra{detail}. {install_advice(extra)}")


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    for module in modules:
        if not ((found := find_spec(module)) and found.origin):  # a mere folder of that name has no origin
            raise missing_extra(extra, purpose)
