from decimal import Decimal

import pytest

from mcp_trim_json import dumps, loads
from mcp_trim_rules import Options, size, trim
from mcp_trim_rules.audit import audit

NUMBERS = ["0.10000000000000001", "1e-7", "1E5", "2.50", "0.5", "-0.0", "1e-999", "1" + "0" * 30]


@pytest.mark.parametrize("text", [*NUMBERS, '"\\ud800é\\n"'])
def test_a_value_comes_back_as_it_was_written(text):
    data = f'{{"é":[{text}]}}'.encode()
    assert dumps(loads(data)) == data
    assert size(loads(data)) == len(data)


def test_a_plain_decimal_is_a_number():
    assert dumps([Decimal("0.10000000000000001")]) == b"[0.10000000000000001]"


@pytest.mark.parametrize("data", [b"[" * 100_000, b"1e" + b"9" * 30, b"{"], ids=["deep", "huge", "cut"])
def test_what_cannot_be_read_is_a_value_error(data):
    with pytest.raises(ValueError):  # noqa: PT011
        loads(data)


@pytest.mark.parametrize("number", NUMBERS)
@pytest.mark.parametrize("level", ["safe", "compact"])
def test_the_rules_read_and_keep_such_a_number(number, level):
    def listed(rate):
        schema = f'{{"properties":{{"rate":{rate}}},"$defs":{{"Rate":{{"x-step":[{number}]}}}}}}'
        return f'[{{"name":"tune","description":"Sets a Rate.","inputSchema":{schema}}}]'.encode()

    inner = f'"type":"number","default":{number}'
    given = loads(listed(f'{{"allOf":[{{{inner},"description":"Rate (default: {number})"}}]}}'))
    result = trim(given, Options(level))
    assert (dumps(result.tools), result.failures) == (listed(f"{{{inner}}}"), [])
    assert "default-mismatch" not in {finding.check for finding in audit(given)}
