"""The PMML document of a card."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from polars_chibin.bins.rule import AnyRule
from polars_chibin.errors import ChibinError
from polars_chibin.export.pmml import predicates
from polars_chibin.export.pmml.elements import element, number
from polars_chibin.export.writing import FilePath, replacing
from polars_chibin.scorecard.points import Points
from polars_chibin.scorecard.scaling import Scale

_TARGET = "predicted_score"
_UNROUNDED = "unrounded_score"


def write(path: FilePath, points: Points, names: Sequence[str]) -> None:
    """Write the card, whose outputs have these `names`: the score, the probability, the reasons."""
    root = _document(points, names)
    ElementTree.indent(root)
    with replacing(path) as draft:
        draft.write_bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n")


def _document(points: Points, names: Sequence[str]) -> Element:
    scale, fields, characteristics = points.scale, dict[str, Element](), []
    outputs = [*_outputs(scale, names)]
    taken = {"", _TARGET, *(output.attrib["name"] for output in outputs)}
    for name, rule in points.rules.items():
        try:
            for axis in rule.axes:
                if axis.column in taken:
                    raise ChibinError(f"no input can be named {axis.column!r}; rename the column")
                fields[axis.column] = predicates.data_field(axis)
            characteristics.append(_characteristic(name, rule, points.units[name]))
        except ChibinError as error:
            raise ChibinError(f"feature {name!r} cannot be written in PMML: {error}") from None
    schema = [element("MiningField", name=name) for name in fields]
    # Partial scores count units of the last decimal, so that they add, and tie, exactly.
    rescale = element("Target", field=_TARGET, rescaleFactor=number(1 / 10**scale.decimals))
    model = element(
        "Scorecard",
        element("MiningSchema", *schema, element("MiningField", name=_TARGET, usageType="target")),
        element("Output", *outputs),
        *([element("Targets", rescale)] if scale.decimals else []),
        element("Characteristics", *characteristics),
        functionName="regression",
        initialScore="0",
        useReasonCodes="true",
        reasonCodeAlgorithm="pointsBelow",
        baselineMethod="other",
    )
    target = element("DataField", name=_TARGET, optype="continuous", dataType="double")
    application = element("Application", name="polars-chibin", version=version("polars-chibin"))
    return element(
        "PMML",
        element("Header", application, description=_description(scale)),
        element("DataDictionary", *fields.values(), target),
        model,
        xmlns="http://www.dmg.org/PMML-4_4",
        version="4.4",
    )


def _description(scale: Scale) -> str:
    units = f" Partial scores count units of {10**-scale.decimals:.{scale.decimals}f} points."
    return (
        f"A score of {scale.points:g} means odds of {scale.odds:g} goods to one bad, and "
        f"{scale.pdo:g} more points double them.{units * bool(scale.decimals)}"
    )


def _characteristic(name: str, rule: AnyRule, units: Sequence[int]) -> Element:
    attributes = [
        element("Attribute", predicates.joined("and", tests), partialScore=str(units[index]))
        for tests, index in predicates.branches(rule)
    ]
    # Engines give a reason for a feature that is level with its baseline. Half a unit under the
    # best, the best points are above it and all others below, and the order is the same.
    baseline = number(max(units) - 0.5)
    return element(
        "Characteristic", *attributes, name=name, reasonCode=name, baselineScore=baseline
    )


def _outputs(scale: Scale, names: Sequence[str]) -> Iterator[Element]:
    def output(name: str, feature: str, *formula: Element, **more: str) -> Element:
        kind = {"optype": "continuous", "dataType": "double", "feature": feature}
        return element("OutputField", *formula, name=name, **kind | more)

    score, probability, *reasons = names
    if scale.decimals:
        yield output(_UNROUNDED, "predictedValue", isFinalResult="false")
        units = _apply("rint", _apply("*", _UNROUNDED, 10**scale.decimals))
        yield output(score, "transformedValue", _apply("/", units, 10**scale.decimals))
    else:
        yield output(score, "predictedValue")
    doublings = _apply("/", _apply("-", score, scale.points - scale.remainder), scale.pdo)
    odds = _apply("*", scale.odds, _apply("pow", 2, doublings))
    yield output(probability, "transformedValue", _apply("/", 1, _apply("+", 1, odds)))
    for rank, name in enumerate(reasons, 1):
        yield output(name, "reasonCode", optype="categorical", dataType="string", rank=str(rank))


def _apply(function: str, *arguments: Element | str | float) -> Element:
    """Apply a function to formulas, fields by their names, and numbers."""

    def formula(argument: Element | str | float) -> Element:
        if isinstance(argument, Element):
            return argument
        if isinstance(argument, str):
            return element("FieldRef", field=argument)
        return element("Constant", text=number(argument), dataType="double")

    return element("Apply", *map(formula, arguments), function=function)
