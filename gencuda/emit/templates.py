"""Renders the Jinja templates."""

from __future__ import annotations

import functools
import os

import jinja2

from gencuda.steps import PACKAGE_FOLDER

_INSTALLED = os.path.join(PACKAGE_FOLDER, "templates")
TEMPLATE_FOLDER = (
    _INSTALLED if os.path.isdir(_INSTALLED) else os.path.join(os.path.dirname(PACKAGE_FOLDER), "templates")
)
"""Inside the package in a wheel; beside it in a checkout."""


@functools.cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATE_FOLDER),
        autoescape=jinja2.select_autoescape(["html.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)
