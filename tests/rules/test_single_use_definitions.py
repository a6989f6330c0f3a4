import pytest

from rules.support import (
    run,
    tool,
    with_keywords,
)

RULE = "single-use-definitions"
COLOR = {"enum": ["red", "green"]}
REF = {"$ref": "#/$defs/Color"}


def defining(definitions, **properties):
    return with_keywords(tool(**properties), **{"$defs": definitions})


def test_it_moves_to_its_one_use():
    given = defining({"Color": COLOR}, color=REF | {"default": "red"})
    assert run(RULE, given) == tool(color=COLOR | {"default": "red"})


def test_one_within_another():
    given = defining({"Pen": {"properties": {"color": REF}}, "Color": COLOR}, pen={"$ref": "#/$defs/Pen"})
    assert run(RULE, given) == tool(pen={"properties": {"color": COLOR}})


@pytest.mark.parametrize(
    "given",
    [
        defining({"Color": COLOR}, color=REF, back_color=REF),
        defining({"Color": {"items": REF}}, color=REF),
        defining({"Color": COLOR | {"description": "Of ink"}}, color=REF | {"description": "Of paper"}),
        defining({"Color": COLOR}, color=REF | {"maxLength": 3}),
        defining({"Cents": {"type": "integer"}}, price={"$ref": "#/$defs/Cents"}),
    ],
)
def test_near_misses(given):
    assert run(RULE, given) == given


def test_definitions_that_double_at_each_step_do_not_blow_up():
    definitions = {f"X{n}": {"allOf": [{"$ref": f"#/$defs/X{n + 1}"}] * 2} for n in range(60)} | {
        "X60": COLOR
    }
    given = defining(definitions, x0={"$ref": "#/$defs/X0"})
    assert run(RULE, given) == given
