"""The page, which holds its own pictures and needs neither scripts nor a network."""

import base64
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from marlctl.numerals import count, plural
from marlctl.report import labels, tables
from marlctl.report.figures import Drawing
from marlctl.report.grouping import Report


def render_page(report: Report, figures: Sequence[Drawing], downloads: Sequence[str]) -> str:
    environment = Environment(
        loader=PackageLoader("marlctl.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "base64": lambda content: base64.b64encode(content).decode(),
        "steps": count,
        "plural": plural,
        "choices": lambda config: labels.spelt({"preset": config.preset} | labels.chosen_settings(config)),
    }
    return environment.get_template("page.html").render(
        report=report,
        figures=figures,
        downloads=downloads,
        table_of=tables.table_of,
        runs=sum(len(group.runs) for each in report.comparisons for group in each.groups),
    )
