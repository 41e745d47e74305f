"""A Darwin Core Archive: events at its core, with occurrences and measurements, for GBIF and OBIS."""

from functools import partial

from fish_report.exports.darwin_core.archive import write_archive
from fish_report.exports.darwin_core.events import Events
from fish_report.exports.darwin_core.metadata import eml_of
from fish_report.exports.darwin_core.occurrences import occurrences
from fish_report.exports.job import ExportJob, Part
from fish_report.exports.taxa import Taxa


def parts(job: ExportJob) -> list[Part]:
    events, taxa = Events(job), Taxa(job)
    job.note("The archive names no licence. Add one, and a contact's address, when you publish it.")
    write = partial(write_archive, eml_of(job, events), events.records(), occurrences(job, events, taxa))
    return [Part(job.ledger.site.name, write)]
