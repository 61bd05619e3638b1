"""Self-contained HTML pages. Every value is escaped."""

import base64
import io
from collections.abc import Callable
from typing import Any

import jinja2
from PIL import Image


def render_page(package: str, name: str, filters: dict[str, Callable[..., str]] | None = None, /, **values: Any) -> str:
    """From the `templates` folder of `package`. A template may extend this package's `base.html`."""
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader("mrt_bench.pictures")])
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(filters or {}, data_uri=data_uri)
    return environment.get_template(name).render(values) + "\n"


def data_uri(picture: bytes | Image.Image) -> str:
    """Of a stored JPEG or PNG, or of a drawing."""
    if isinstance(picture, Image.Image):
        buffer = io.BytesIO()
        picture.save(buffer, "png")
        picture = buffer.getvalue()
    kind = "png" if picture.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"
