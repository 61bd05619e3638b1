"""The data card and the Croissant metadata of a Parquet export."""

import datetime
import json
import re
from pathlib import Path
from typing import Any

import jinja2
import msgspec

from mrt_bench import __version__
from mrt_bench.dataset.formats.outgoing import Outgoing
from mrt_bench.dataset.formats.tables import IMAGE, QUESTIONS, TABLES, Table, pa

CARD_NAME = "README.md"
CROISSANT_NAME = "croissant.json"

_CREDIT = (
    "The task is from 'Visual Question Answering from Another Perspective: CLEVR Mental Rotation Tests' (Beckham and "
    "others), which builds on 'CLEVR: A Diagnostic Dataset for Compositional Language and Elementary Visual Reasoning' "
    "(Johnson and others, CVPR 2017)."
)
_SUMMARY = (
    "Rendered scenes of simple objects, with questions about them. A model sees one view of a scene and answers as a "
    "viewer at the canonical viewpoint would."
)
_LIMITS = {
    "dataUseCases": "Training and testing models on spatial questions that must be answered from another viewpoint.",
    "dataBiases": (
        "Questions come from templates, in English only. Unless the set was made under the strict policy, many can be "
        "answered without a change of viewpoint; the column rotation_critical marks those that cannot."
    ),
    "dataLimitations": (
        "The scenes hold three shapes in eight colours on a bare floor, so a score says little about photographs. "
        "The view shown may hide an object that a question is about."
    ),
    "personalSensitiveInformation": "The scenes are synthetic, and hold no personal or sensitive information.",
    "dataSocialImpact": "A diagnostic for research. A good score is no evidence that a system is safe to deploy.",
}

# The Croissant 1.1 vocabulary, as JSON-LD terms.
_CROISSANT_TERMS = (
    "arrayShape citeAs column containedIn equivalentProperty extract field fileProperty fileObject fileSet format "
    "includes isArray isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated replace "
    "samplingRate separator source subField transform"
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: {"@id": f"cr:{term}", "@type": "@json"} for term in ("data", "examples")},
    **{term: {"@container": "@language"} for term in ("name", "description")},
    **{term: f"cr:{term}" for term in _CROISSANT_TERMS.split()},
}
_DATA_TYPES = {
    pa.string(): "sc:Text",
    pa.int32(): "sc:Integer",
    pa.bool_(): "sc:Boolean",
    pa.float64(): "cr:Float64",
    IMAGE: "sc:ImageObject",
}


def _tables(outgoing: Outgoing) -> list[tuple[Table, list[str]]]:
    """Those with rows, and their splits. The first is the default."""
    splits = [(t, list(outgoing.question_counts if t is QUESTIONS else outgoing.scene_counts)) for t in TABLES]
    return [(table, names) for table, names in splits if names]


def _origin(outgoing: Outgoing) -> str:
    if "scenes" in outgoing.about.making.settings:
        return "Scenes were sampled and rendered by mrt-bench. No person labelled anything."
    return "Imported into mrt-bench from files in a CLEVR layout, whose makers keep the credit for them."


def write_card(outgoing: Outgoing, folder: Path) -> None:
    licence = outgoing.about.credit.get("license", "unknown")
    if re.search(r"\bCC BY 4\.0\b", licence):  # as CLEVR's files put it
        licence = "cc-by-4.0"
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), trim_blocks=True, keep_trailing_newline=True
    )
    text = environment.get_template("card.md.jinja").render(
        outgoing=outgoing,
        making=outgoing.about.making,
        tables=_tables(outgoing),
        # The Hub takes only identifiers here. The user's own words appear below, as JSON.
        licence=json.dumps(licence if re.fullmatch(r"[a-z0-9.-]+", licence) else "other"),
        info=json.dumps(msgspec.to_builtins(outgoing.about.info()), indent=1),
        summary=_SUMMARY,
        origin=_origin(outgoing),
        limits=_LIMITS.values(),
        credit=_CREDIT,
    )
    (folder / CARD_NAME).write_text(text, encoding="utf-8")


def write_croissant(outgoing: Outgoing, folder: Path) -> None:
    tables = [table for table, _ in _tables(outgoing)]
    metadata = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.1",
        "name": "CLEVR-MRT",
        "description": _SUMMARY,
        "citeAs": _CREDIT,
        "license": outgoing.about.credit.get("license", "unknown"),
        "version": "1.0.0",
        "datePublished": datetime.date.today().isoformat(),
        "rai:dataCollection": _origin(outgoing),
        "rai:dataAnnotationProtocol": "An answer is the result of running the question's program on the scene graph.",
        "rai:machineAnnotationTools": f"mrt-bench {__version__}",
        **{f"rai:{name}": text for name, text in _LIMITS.items()},
        "distribution": [
            {
                "@type": "cr:FileSet",
                "@id": f"{table.name}-files",
                "encodingFormat": "application/x-parquet",
                "includes": f"{table.folder}/*.parquet",
            }
            for table in tables
        ],
        "recordSet": [
            {
                "@type": "cr:RecordSet",
                "@id": table.name,
                "description": table.meaning,
                "field": [_field(table, [c.name], c.type) | {"description": c.meaning} for c in table.columns],
            }
            for table in tables
        ],
    }
    (folder / CROISSANT_NAME).write_text(json.dumps(metadata, indent=1) + "\n", encoding="ascii")


def _field(table: Table, path: list[str], data_type: pa.DataType) -> dict[str, Any]:
    """`path` is a column's name, and then that of a member of its structs."""
    field: dict[str, Any] = {"@type": "cr:Field", "@id": "/".join((table.name, *path))}
    shape = []
    while pa.types.is_list(data_type):
        shape.append("-1")
        data_type = data_type.value_type
    if shape:
        field.update(isArray=True, arrayShape=",".join(shape))
    if data_type not in _DATA_TYPES:
        return field | {"subField": [_field(table, [*path, member.name], member.type) for member in data_type]}
    source = {"fileSet": {"@id": f"{table.name}-files"}, "extract": {"column": path[0]}}
    if member := "bytes" if data_type == IMAGE else "".join(path[1:]):
        source["transform"] = {"jsonPath": member if member.isidentifier() else f"'{member}'"}
    return field | {"dataType": _DATA_TYPES[data_type], "source": source}
