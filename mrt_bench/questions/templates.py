"""Reading a folder of question templates."""

import json
import reprlib
from pathlib import Path
from typing import Any

from mrt_bench.errors import UserError
from mrt_bench.questions.families import Family, TemplateError, compile_family

BUILT_IN_FOLDER = Path(__file__).parents[2] / "question_templates"  # beside the package, in a clone or installed
SCHEMA_SUFFIX = ".schema.json"
MAX_FILE_BYTES = 2**20
MAX_FAMILIES = 1000


def load_families(folder: Path | None = None) -> list[Family]:
    """From each .json file in the folder, by name. The default is the built-in 90."""
    paths = _template_files(folder or BUILT_IN_FOLDER)
    families: dict[str, Family] = {}
    for path in paths:
        templates = _read(path)
        if folder:  # the tests check the built-in ones, which spares every run the time
            _check_schema(path, templates)
        for position, template in enumerate(templates):
            name = f"{path.stem}/{template.get('name', position)}".strip()
            if name in families or not name.isprintable():
                raise UserError(
                    f"{path}, template {position}: the name {name!r} is taken or cannot be printed. Change it."
                )
            try:
                families[name] = compile_family(name, template)
            except TemplateError as error:
                raise UserError(f"{path}, template {position}: {error}. Correct it and run again.") from None
        if len(families) > MAX_FAMILIES:
            raise UserError(f"{folder} holds more than {MAX_FAMILIES:,} templates: move some of them out.")
    return list(families.values())


def _template_files(folder: Path) -> list[Path]:
    names = (path.name for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    paths = [folder / n for n in sorted(names) if n.lower().endswith(".json") and not n.endswith(SCHEMA_SUFFIX)]
    if not paths:
        raise UserError(f"{folder} holds no .json file: give --templates the folder that holds the template files.")
    return paths


def _read(path: Path) -> Any:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(
            f"{path} is over {MAX_FILE_BYTES >> 20} MiB: split it, or move it out if it holds no templates."
        )
    try:
        return json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except RecursionError:
        raise UserError(f"{path} is nested too deeply to hold templates: move it out of the folder.") from None
    except ValueError as error:
        raise UserError(f"{path} is not valid JSON ({error}): correct it, and save it as UTF-8.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = {}
    for key, value in pairs:
        if key in result:
            raise ValueError(f"one object has the key {reprlib.repr(key)} twice")
        result[key] = value
    return result


def _check_schema(path: Path, templates: Any) -> None:
    from jsonschema import Draft202012Validator

    schema = json.loads((BUILT_IN_FOLDER / f"templates{SCHEMA_SUFFIX}").read_bytes())
    try:
        error = next(Draft202012Validator(schema).iter_errors(templates), None)
    except RecursionError:
        raise UserError(f"{path} is nested too deeply to hold templates: move it out of the folder.") from None
    if error is None:
        return
    if not error.absolute_path:
        raise UserError(f"{path} must hold a JSON list of 1 to {MAX_FAMILIES:,} templates: correct it, or move it out.")
    position, *inner = error.absolute_path
    place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in inner).lstrip(".")
    cause = error.message.replace(repr(error.instance), reprlib.repr(error.instance))[:300]
    raise UserError(f"{path}, template {position}: {place}{': ' * bool(place)}{cause}. Correct it and run again.")
