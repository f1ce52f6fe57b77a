"""The IEC 61850 model as an ICD file (SCL 2007B4). The server builds itself from the same file.

Each tank is a logical device. What SIML has no name for is in a GGIO, so that no private namespace is needed.
There is no GasInsAlm, because that is the Buchholz relay's.
"""

from collections.abc import Mapping
from importlib.metadata import version
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from dgamon.drivers.outputs.points import POINTS, ScadaPoint

MODEL_REVISION = 2
# The revision that last changed a data set's members, if not the first. A client with an older model notices.
CHANGED_IN = {"States": 2}
REPORT_INSTANCES = 3  # of each control block: one for each client
DATA_SETS = {"States": "ST", "Measurements": "MX", "Advice": "ST", "Condition": "MX"}
HEALTH_OK, HEALTH_WARNING, HEALTH_ALARM = 1, 2, 3

# SIML must have it, but it asks for a refill, which no gas monitor can know. It is always invalid.
REFILL_ALARM = "SIML1.InsAlm"

_STANDARD_STATES = ("LLN0.Health", REFILL_ALARM)
# Each of our units as a SIUnit and a multiplier.
_UNITS = {
    "%": ("", "c"),
    "C": ("°C", ""),
    "day": ("day", ""),
    "h": ("h", ""),
    "kPa": ("Pa", "k"),
    "ppm": ("ppm", ""),
    "ppm/day": ("ppm/day", ""),
}
_MODES = ("on", "on-blocked", "test", "test/blocked", "off")
_ENUMS: dict[str, dict[int, str]] = {
    "Mode": dict(enumerate(_MODES, 1)),
    "Health": dict(enumerate(("Ok", "Warning", "Alarm"), HEALTH_OK)),
    "CtlModel": {0: "status-only"},
    # IEC 61850-7-3 has no day, and leaves the negative numbers to makers.
    "SIUnit": {-2: "ppm/day", -1: "day", 1: "", 23: "°C", 39: "Pa", 52: "ppm", 84: "h"},
    "Multiplier": {-2: "c", 0: "", 3: "k"},
}
# Attributes: name, functional constraint, basic type, and the type that it refers to.
_STAMP = (("q", "Quality", ""), ("t", "Timestamp", ""))
_MEASURED = (("mag", "MX", "Struct", "Analog"), *((name, "MX", *rest) for name, *rest in _STAMP))
_UNIT = ("units", "CF", "Struct", "Unit")
_TEXT = ("d", "DC", "VisString255", "")


def _status(kind: str, enum: str = "") -> list[tuple[str, ...]]:
    return [("stVal", "ST", kind, enum), *((name, "ST", *rest) for name, *rest in _STAMP)]


_PLATE: list[tuple[str, ...]] = [
    (name, "DC", "VisString255", "") for name in ("vendor", "swRev", "d", "configRev")
]
_OBJECTS: dict[str, tuple[str, list[tuple[str, ...]]]] = {  # each type's class and attributes
    "MV": ("MV", [*_MEASURED, _UNIT, _TEXT]),
    "Number": ("MV", [*_MEASURED, _TEXT]),  # whose unit we do not know
    "SPS": ("SPS", [*_status("BOOLEAN"), _TEXT]),
    "INS": ("INS", [*_status("INT32"), _TEXT]),
    "Mod": ("ENC", [*_status("Enum", "Mode"), ("ctlModel", "CF", "Enum", "CtlModel")]),
    "Beh": ("ENS", _status("Enum", "Mode")),
    "Health": ("ENS", _status("Enum", "Health")),
    "LPL": ("LPL", [*_PLATE, ("ldNs", "EX", "VisString255", "")]),
    "DPL": ("DPL", [("vendor", "DC", "VisString255", "")]),
}


def device_of(slot: int) -> str:
    return f"TANK{slot}"


def class_of(point: ScadaPoint) -> str:
    return "SPS" if point.flag else "INS" if point.codes else "MV"


def constraint_of(point: ScadaPoint) -> str:
    return "MX" if class_of(point) == "MV" else "ST"


def _data_set_of(point: ScadaPoint) -> str:
    return point.data_set or ("Measurements" if constraint_of(point) == "MX" else "States")


def icd(ied_name: str, tanks: Mapping[int, str]) -> bytes:
    """`tanks` has the names by slot."""
    root = Element("SCL", xmlns="http://www.iec.ch/61850/2003/SCL", version="2007", revision="B", release="4")
    SubElement(
        root, "Header", id=ied_name, version=str(MODEL_REVISION), toolID="dgamon", nameStructure="IEDName"
    )
    network = SubElement(SubElement(root, "Communication"), "SubNetwork", name="Station", type="8-MMS")
    address = SubElement(SubElement(network, "ConnectedAP", iedName=ied_name, apName="AP1"), "Address")
    for kind, text in {"OSI-TSEL": "0001", "OSI-SSEL": "0001", "OSI-PSEL": "00000001"}.items():
        SubElement(address, "P", type=kind).text = text
    ied = SubElement(
        root, "IED", name=ied_name, type="dgamon", manufacturer="dgamon", configVersion=str(MODEL_REVISION)
    )
    ied.attrib.update(originalSclVersion="2007", originalSclRevision="B", originalSclRelease="4")
    _add_services(SubElement(ied, "Services"), len(tanks))
    server = SubElement(SubElement(ied, "AccessPoint", name="AP1"), "Server")
    SubElement(server, "Authentication")
    for slot, name in tanks.items():
        _add_device(SubElement(server, "LDevice", inst=device_of(slot), desc=name), name)
    _add_types(SubElement(root, "DataTypeTemplates"))
    indent(root)
    return bytes(tostring(root, encoding="UTF-8", xml_declaration=True)) + b"\n"


def _add_services(services: Element, tank_count: int) -> None:
    browsing = "GetDirectory", "GetDataObjectDefinition", "DataObjectDirectory", "DataSetDirectory"
    for name in "DynAssociation", *browsing, "GetDataSetValue", "ReadWrite", "GetCBValues":
        SubElement(services, name)
    set_count = len(DATA_SETS) * tank_count
    SubElement(services, "ConfDataSet", max=str(set_count), modify="false")
    SubElement(services, "ConfReportControl", max=str(2 * REPORT_INSTANCES * set_count))
    dynamic = dict.fromkeys(("datSet", "rptID", "optFields", "bufTime", "trgOps", "intgPd"), "Dyn")
    SubElement(services, "ReportSettings", dynamic, resvTms="true")


def _add_device(device: Element, tank: str) -> None:
    first = SubElement(device, "LN0", lnClass="LLN0", inst="", lnType="dgamon_LLN0")
    for name, constraint in DATA_SETS.items():
        data_set = SubElement(first, "DataSet", name=name)
        members = [point.data_object for point in POINTS if _data_set_of(point) == name]
        for member in [*_STANDARD_STATES * (name == "States"), *members]:
            node, data_object = member.split(".")
            place = {"lnClass": node} if node == "LLN0" else {"lnClass": node[:-1], "lnInst": "1"}
            SubElement(
                data_set,
                "FCDA",
                {"ldInst": device.attrib["inst"], **place},
                doName=data_object,
                fc=constraint,
            )
    for name in DATA_SETS:
        for prefix, buffered in ("brcb", "true"), ("urcb", "false"):
            keys = {"name": prefix + name, "datSet": name, "buffered": buffered}
            block = SubElement(first, "ReportControl", keys, confRev=str(CHANGED_IN.get(name, 1)))
            SubElement(block, "TrgOps", dict.fromkeys(("dchg", "qchg", "period", "gi"), "true"))
            fields = dict.fromkeys(("seqNum", "timeStamp", "dataSet", "reasonCode", "configRef"), "true")
            SubElement(block, "OptFields", fields, entryID=buffered, bufOvfl=buffered)
            SubElement(block, "RptEnabled", max=str(REPORT_INSTANCES))
    plate = {"vendor": "dgamon", "swRev": version("dgamon"), "configRev": str(MODEL_REVISION)}
    # The attribute takes ASCII only.
    label = tank.encode("ascii", "backslashreplace").decode()[:255]
    _add_values(first, "NamPlt", **plate, d=label, ldNs="IEC 61850-7-4:2007")
    nodes = {
        name: SubElement(device, "LN", lnClass=name, inst="1", lnType=f"dgamon_{name}")
        for name in ("LPHD", "SIML", "GGIO")
    }
    _add_values(nodes["LPHD"], "PhyNam", vendor="dgamon")
    _add_values(nodes["SIML"], "InsAlm", d="Not monitored")
    for point in POINTS:
        node, data_object = point.data_object.split(".")
        text = point.description + f" ({point.unit})" * bool(point.unit)
        instance = _add_values(nodes[node[:-1]], data_object, d=text)
        instance.set("desc", text)
        if point.unit:
            unit, multiplier = _UNITS[point.unit]
            _add_values(instance, "units", SIUnit=unit, multiplier=multiplier)


def _add_values(parent: Element, child: str, **values: str) -> Element:
    instance = SubElement(parent, "SDI" if parent.tag == "DOI" else "DOI", name=child)
    for name, value in values.items():
        SubElement(SubElement(instance, "DAI", name=name), "Val").text = value
    return instance


def _add_types(templates: Element) -> None:
    nodes = {
        "LLN0": {"NamPlt": "LPL", "Beh": "Beh", "Health": "Health", "Mod": "Mod"},
        "LPHD": {"PhyNam": "DPL", "PhyHealth": "Health", "Proxy": "SPS"},
        "SIML": {"Beh": "Beh", "InsAlm": "SPS"},
        "GGIO": {"Beh": "Beh"},
    }
    for point in POINTS:
        node, data_object = point.data_object.split(".")
        kind = class_of(point)
        nodes[node[:-1]][data_object] = "Number" if kind == "MV" and not point.unit else kind
    for node, objects in nodes.items():
        node_type = SubElement(templates, "LNodeType", id=f"dgamon_{node}", lnClass=node)
        for name, kind in objects.items():
            SubElement(node_type, "DO", name=name, type=f"dgamon_{kind}")
    for kind, (common_class, attributes) in _OBJECTS.items():
        object_type = SubElement(templates, "DOType", id=f"dgamon_{kind}", cdc=common_class)
        for name, constraint, basic, refers in attributes:
            attribute = SubElement(object_type, "DA", name=name, fc=constraint, bType=basic)
            if name in ("mag", "stVal", "ctlModel", "units", "q"):
                attribute.set("qchg" if name == "q" else "dchg", "true")
            if refers:
                attribute.set("type", f"dgamon_{refers}_kind")
            if default := {"Mode": "on", "Health": "Ok", "CtlModel": "status-only"}.get(refers):
                SubElement(attribute, "Val").text = default
    SubElement(SubElement(templates, "DAType", id="dgamon_Analog_kind"), "BDA", name="f", bType="FLOAT32")
    unit_type = SubElement(templates, "DAType", id="dgamon_Unit_kind")
    for name, enum in ("SIUnit", "SIUnit"), ("multiplier", "Multiplier"):
        SubElement(unit_type, "BDA", name=name, bType="Enum", type=f"dgamon_{enum}_kind")
    for name, values in _ENUMS.items():
        enum_type = SubElement(templates, "EnumType", id=f"dgamon_{name}_kind")
        for number, text in values.items():
            SubElement(enum_type, "EnumVal", ord=str(number)).text = text
