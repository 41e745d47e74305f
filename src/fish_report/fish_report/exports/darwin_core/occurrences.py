"""A ladder's counts by event, species and direction; or a pen's fish, one by one."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fish_core.fingerprints import digest
from fish_report.exports.darwin_core.events import Events, Record
from fish_report.exports.job import ExportJob
from fish_report.exports.taxa import Taxa, Taxon
from fish_report.exports.text import bare_cell, number_cell
from fish_report.ledger import DIRECTIONS, UNREVIEWED, PenLedger

ANY_FISH = Taxon("Pisces")
_NERC = "http://vocab.nerc.ac.uk/collection/{}/current/{}/"
_UNITS = {"mm": _NERC.format("P06", "UXMM"), "g": _NERC.format("P06", "UGRM")}
_SIZES = {  # by the ledger's field: the type, its id and the unit
    "fork_length": ("fork length", _NERC.format("P01", "FL01XX01"), "mm"),
    "standard_length": ("standard length", "", "mm"),
    "body_depth": ("body depth", "", "mm"),
    "mass": ("live weight", "", "g"),
}


class Occurrence(NamedTuple):
    record: Record
    measurements: list[Record]


def occurrences(job: ExportJob, events: Events, taxa: Taxa) -> Iterator[Occurrence]:
    for event_id, fish in events.fish_by_event():
        found = _sized(job, fish) if isinstance(job.ledger, PenLedger) else _counted(job, fish)
        for key, species, number, reviewed, measurements in found:
            taxon, ids = taxa.of(species), {"eventID": event_id, "occurrenceID": f"{event_id}:{key}"}
            taxon = taxon if taxon.scientific_name else ANY_FISH
            record = ids | {
                "basisOfRecord": "MachineObservation",
                "occurrenceStatus": "present" if number else "absent",  # GBIF reads notDetected as present
                "individualCount": str(number),
                "organismQuantity": str(number),
                "organismQuantityType": "individuals",
                "scientificName": bare_cell(taxon.scientific_name),
                "scientificNameID": bare_cell(taxon.scientific_name_id),
                "kingdom": "Animalia",
                "family": bare_cell(taxon.family),
                "verbatimIdentification": bare_cell(species),
                "occurrenceRemarks": f"{reviewed} of {number} checked by a reviewer." * bool(number),
            }
            numbered = [
                ids
                | each
                | {"measurementID": f"{ids['occurrenceID']}:{each['measurementType']}".replace(" ", "-")}
                for each in measurements
            ]
            yield Occurrence(record, numbered)


_Found = Iterator[tuple[str, str, int, int, list[Record]]]


def _counted(job: ExportJob, fish: NDArray[np.void]) -> _Found:
    """Only a stretch with no fish at all gives an absence: an unnamed fish may be of any species."""
    if not len(fish):
        yield "none", job.species_of(0), 0, 0, []
    numbers, reviewed = Counter[tuple[str, int]](), Counter[tuple[str, int]]()
    for species, sign, state in fish[["species", "direction", "state"]].tolist():
        numbers[job.species_of(species), sign] += 1
        reviewed[job.species_of(species), sign] += state != UNREVIEWED
    for (species, sign), number in sorted(numbers.items()):
        way = {"measurementType": "direction of passage", "measurementValue": DIRECTIONS[sign]}
        key = f"{DIRECTIONS[sign]}:{_short(species.casefold())}"
        yield key, species, number, reviewed[species, sign], [way]


def _sized(job: ExportJob, fish: NDArray[np.void]) -> _Found:
    """A pen's camera measures a sample, so no fish measured is no absence."""
    for each in fish:
        how = "clicked in stereo video" if each["by_hand"] else "fitted to stereo video"
        measurements = [
            {
                "measurementType": name,
                "measurementTypeID": type_id,
                "measurementValue": value,
                "measurementUnit": unit,
                "measurementUnitID": _UNITS[unit],
                "measurementMethod": "estimated from its size, not weighed" if unit == "g" else how,
            }
            for field, (name, type_id, unit) in _SIZES.items()
            if (value := number_cell(1000 * each[field], 1))
        ]
        key = f"{_short(job.ledger.sources[int(each['source_id'])].fingerprint)}:{each['track_id']}"
        yield key, job.species_of(each["species"]), 1, int(each["state"] != UNREVIEWED), measurements


def _short(text: str) -> str:
    return digest([text.encode(errors="replace")])[:8]
