"""Counts as people read them."""

from decimal import Decimal


def count(number: float) -> str:
    """Exact, and as `--steps` reads it: 200k, 10.05M, 25113."""
    whole = round(number)
    if whole >= 10**6 and whole % 1000 == 0:
        return f"{Decimal(whole) / 10**6}M"
    return f"{Decimal(whole) / 1000}k" if whole >= 1000 and whole % 100 == 0 else str(whole)


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
