"""XML elements that hold users' text exactly."""

import re
from xml.etree.ElementTree import Element

from polars_chibin.errors import ChibinError

_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def element(tag: str, *children: Element, text: str | None = None, **attributes: str) -> Element:
    for value in (text or "", *attributes.values()):
        if found := _NOT_IN_XML.search(value):
            raise ChibinError(
                f"XML cannot hold the character {found[0]!r} of {value!r}; remove it before fitting"
            )
    made = Element(tag, attributes)
    made.text = text
    made.extend(children)
    return made


def number(value: float) -> str:
    """Spell a double so that it is read back exactly."""
    return repr(float(value)).removesuffix(".0").replace("inf", "INF")
