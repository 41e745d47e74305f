"""eml.xml, which describes the data set, in the order that GBIF's profile of EML 2.1.1 asks for."""

from datetime import date
from xml.etree.ElementTree import Element, SubElement

from fish_report.exports.darwin_core.events import Events
from fish_report.exports.job import ExportJob
from fish_report.exports.text import number_cell, one_line
from fish_report.ledger import PenLedger

_EML = "eml://ecoinformatics.org/eml-2.1.1"
_OF_A_LADDER = (
    "Each occurrence is the number of passages in one direction during one stretch of watched time. "
    "A fish that went up and came back is in both. Counts are as seen and reviewed, and are not expanded: "
    "time that was not watched has no event."
)
_OF_A_PEN = (
    "Each occurrence is one fish that was measured. They are a sample, and a fish may be measured again. "
    "Weights are estimated from size."
)


def eml_of(job: ExportJob, events: Events) -> Element:
    site, is_pen = job.ledger.site, isinstance(job.ledger, PenLedger)
    name, creator = one_line(site.name), one_line(job.settings.creator or site.name)
    latitude, longitude = number_cell(site.latitude, 6), number_cell(site.longitude, 6)
    box, dates = "coverage/geographicCoverage/boundingCoordinates", "coverage/temporalCoverage/rangeOfDates"
    texts = {
        "title": f"Fish {'measured' if is_pen else 'passages'} at {name}",
        "creator/organizationName": creator,
        "metadataProvider/organizationName": creator,
        "pubDate": date.today().isoformat(),
        "language": "en",
        "abstract/para": f"{events.protocol}. {_OF_A_PEN if is_pen else _OF_A_LADDER}",
        "coverage/geographicCoverage/geographicDescription": name,
        **{f"{box}/{side}BoundingCoordinate": longitude for side in ("west", "east")},
        **{f"{box}/{side}BoundingCoordinate": latitude for side in ("north", "south")},
        f"{dates}/beginDate/calendarDate": events.text(events.spans[0, 0])[:10],
        f"{dates}/endDate/calendarDate": events.text(events.spans[-1, 1])[:10],
        "contact/organizationName": creator,
    }
    root = Element(
        "eml:eml",
        {
            "xmlns:eml": _EML,
            "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
            "xsi:schemaLocation": f"{_EML} http://rs.gbif.org/schema/eml-gbif-profile/1.1/eml.xsd",
            "packageId": events.parent_id,
            "system": "http://gbif.org",
            "scope": "system",
            "xml:lang": "en",
        },
    )
    for path, text in texts.items():
        element = root
        for tag in ("dataset", *path.split("/")):
            element = SubElement(element, tag) if (child := element.find(tag)) is None else child
        element.text = text
    return root
