"""A pen's chapter of the report, and the farm's."""

import sqlite3
from pathlib import Path

from fish_report.page import Chapter
from fish_report.pen.audit import correction_section, review_section, source_section
from fish_report.pen.by_day import growth_section, weight_section
from fish_report.pen.distribution import distribution_section
from fish_report.pen.farm import farm_chapter
from fish_report.pen.gallery import gallery_section
from fish_report.pen.headline import cautions, headline, subtitle
from fish_report.pen.selection import refusal_section, selection_section
from fish_report.pen.standing import Standing
from fish_report.settings import SummarySettings

__all__ = ["farm_chapter", "pen_chapter"]


def pen_chapter(db: sqlite3.Connection, folder: Path, settings: SummarySettings) -> Chapter:
    standing = Standing(db, folder, settings)
    is_weighed = standing.lead.weighing is not None
    sections = [headline(standing)]
    if is_weighed:
        sections += [weight_section(standing), growth_section(standing)]
    if len(standing.lead.fish):
        sections += [distribution_section(standing), selection_section(standing), gallery_section(standing)]
    sections.append(refusal_section(standing))
    if len(standing.pen.ledger.fish) or standing.pen.ledger.edits:
        sections.append(review_section(standing, db))
    if is_weighed or standing.saved:
        sections.append(correction_section(standing))
    sections.append(source_section(standing, db))
    filled = [each for each in sections if each.items]
    return Chapter(standing.site.name, subtitle(standing), list(cautions(standing, db)), filled)
