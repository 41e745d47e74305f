"""The archive's tables, and the meta.xml that says what each column is."""

import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring
from zipfile import ZIP_DEFLATED, ZipFile

from fish_report.exports.darwin_core.events import Record
from fish_report.exports.darwin_core.occurrences import Occurrence

DWC, OBIS = "http://rs.tdwg.org/dwc/terms/", "http://rs.iobis.org/obis/terms/"
_OBIS_TERMS = ("measurementTypeID", "measurementUnitID")


class Table(NamedTuple):
    file_name: str
    row_type: str
    terms: tuple[str, ...]  # the first ties a row to its event

    def line(self, record: Record) -> str:
        return "\t".join(record.get(term, "") for term in self.terms) + "\n"


EVENT = Table(
    "event.txt",
    DWC + "Event",
    (
        *("eventID", "parentEventID", "eventDate", "samplingProtocol", "samplingEffort", "sampleSizeValue"),
        *("sampleSizeUnit", "eventRemarks", "locationID", "locality", "decimalLatitude", "decimalLongitude"),
        "geodeticDatum",
    ),
)
OCCURRENCE = Table(
    "occurrence.txt",
    DWC + "Occurrence",
    (
        *("eventID", "occurrenceID", "basisOfRecord", "occurrenceStatus", "individualCount"),
        *("organismQuantity", "organismQuantityType", "scientificName", "scientificNameID", "kingdom"),
        *("family", "verbatimIdentification", "occurrenceRemarks"),
    ),
)
MEASUREMENT = Table(
    "extendedmeasurementorfact.txt",
    OBIS + "ExtendedMeasurementOrFact",
    (
        *("eventID", "occurrenceID", "measurementID", "measurementType", "measurementTypeID"),
        *("measurementValue", "measurementUnit", "measurementUnitID", "measurementMethod"),
    ),
)
TABLES = (EVENT, OCCURRENCE, MEASUREMENT)


def write_archive(eml: Element, events: Iterable[Record], found: Iterable[Occurrence], path: Path) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch, ZipFile(path, "w", ZIP_DEFLATED) as archive:
        with ExitStack() as stack:
            files = {
                table: stack.enter_context(
                    Path(scratch, table.file_name).open("w", encoding="utf-8", newline="")
                )
                for table in TABLES
            }
            for table, file in files.items():
                file.write("\t".join(table.terms) + "\n")
            files[EVENT].writelines(map(EVENT.line, events))
            for record, measurements in found:
                files[OCCURRENCE].write(OCCURRENCE.line(record))
                files[MEASUREMENT].writelines(map(MEASUREMENT.line, measurements))
        for name, root in (("meta.xml", _meta()), ("eml.xml", eml)):
            indent(root)
            Path(scratch, name).write_bytes(tostring(root, "UTF-8", xml_declaration=True))
        for each in sorted(Path(scratch).iterdir()):
            archive.write(each, each.name)


def _meta() -> Element:
    root = Element("archive", xmlns="http://rs.tdwg.org/dwc/text/", metadata="eml.xml")
    layout = {
        "encoding": "UTF-8",
        "fieldsTerminatedBy": r"\t",
        "linesTerminatedBy": r"\n",
        "fieldsEnclosedBy": "",
        "ignoreHeaderLines": "1",
    }
    for table in TABLES:
        element = SubElement(root, "core" if table is EVENT else "extension", layout, rowType=table.row_type)
        SubElement(SubElement(element, "files"), "location").text = table.file_name
        SubElement(element, "id" if table is EVENT else "coreid", index="0")
        for index, term in enumerate(table.terms):
            SubElement(element, "field", index=str(index), term=(OBIS if term in _OBIS_TERMS else DWC) + term)
    return root
