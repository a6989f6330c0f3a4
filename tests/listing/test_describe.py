"""`describe:`: where a name leads, and that a person's text arrives whole."""

import copy
import json
import os
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from harness import MCP_TRIM, compact, run, tool, trimmed_bytes
from mcp_trim.clients import DEFAULT_VIEW
from mcp_trim.config.settings import UpstreamSettings, Written
from mcp_trim.ledger.lists import StoredPage
from mcp_trim.ledger.stored_list import StoredList
from mcp_trim.ledger.writes import texts_of
from mcp_trim.listing.build import make_listing
from mcp_trim.listing.choices import unmatched
from mcp_trim.listing.describe import described

IMAGES = [sys.executable, str(Path(__file__).with_name("image_server.py"))]
TEXT = {"type": "string"}


def holding(**properties):
    return {"type": "object", "properties": properties}


SCHEMA = holding(
    filter=holding(status=TEXT),
    rows={"anyOf": [{"type": "array", "items": {"$ref": "#/$defs/Row"}}, {"type": "null"}]},
    home={"$ref": "#/$defs/Address"},
    work={"$ref": "#/$defs/Address"},
    shape={"oneOf": [holding(size=TEXT), holding(size={"type": "integer"})]},
    **{"a.b/c": TEXT},
) | {
    "$defs": {
        "Row": holding(cell=TEXT),
        "Address": holding(city=TEXT, near={"$ref": "#/$defs/Address"}),
        "Unused": {"$ref": "#/$defs/Row"},
    }
}
TOOLS = [{"name": "file_form", "description": "Sends it to the registry.", "inputSchema": SCHEMA}]


@pytest.mark.parametrize(
    ("name", "places"),
    [
        ("filter", ["properties/filter"]),
        ("filter.status", ["properties/filter/properties/status"]),
        ("rows.cell", ["$defs/Row/properties/cell"]),
        ("Address.city", ["$defs/Address/properties/city"]),
        ("shape.size#2", ["properties/shape/oneOf/1/properties/size"]),
        ("shape.size", [f"properties/shape/oneOf/{n}/properties/size" for n in (0, 1)]),
        ("a.b/c", ["properties/a.b~1c"]),
        ("home.city", []),  # It would describe work.city too.
        ("status", []),
    ],
)
def test_where_a_name_leads(name, places):
    before = copy.deepcopy(TOOLS)
    tools, placed = described(TOOLS, {"file_form": Written(parameters={name: "Mine"})})
    assert [writing.pointer for writing in placed] == [
        f"/inputSchema/{place}/description" for place in places
    ]
    assert json.dumps(tools).count('"description": "Mine"') == len(places)
    assert before == TOOLS


@pytest.mark.parametrize("level", ["safe", "compact"])
@pytest.mark.parametrize("mode", ["strip", "annotate"])
def test_a_persons_text_is_never_trimmed_and_is_counted_apart(level, mode):
    texts = {"filter.status": "The status", "rows.cell": "The cell", "Address.city": "The city"}
    texts |= {"shape.size#2": "The size", "home": "The home", "rows": "The rows"}
    settings = UpstreamSettings(level=level, mode=mode, describe={"file_form": Written(parameters=texts)})
    original = json.dumps(TOOLS, separators=(",", ":")).encode()
    listing = make_listing(original, settings)
    assert [listing.served.count(b'"description":"%s"' % text.encode()) for text in texts.values()] == [1] * 6
    assert not [change for change in json.loads(listing.changes) if change["rule"] == "filler"]
    assert listing.described_bytes > 0
    assert len(listing.stripped) == len(original) - trimmed_bytes(listing) + listing.described_bytes


def audit_json(*arguments):
    return json.loads(run("audit", "--format", "json", *arguments).stdout)


def test_the_printed_block_loads_as_it_stands_and_filling_it_clears_the_audit(tmp_path, config_file):
    odd = [
        "no",
        "007",
        "a: b #c",
        "*x",
        "<<",
        'it\'s "so"\\',
        "line\nbreak\u2028\x1b\x85",
        "名前😀",
        " pad ",
        "k" * 1100,
    ]
    odd += ["${HOME}", "~"]
    tools = [
        *TOOLS,
        *({"name": name, "inputSchema": holding(**dict.fromkeys(odd, TEXT))} for name in odd),
    ]
    saved = tmp_path / "my forms.json"
    saved.write_text(json.dumps(tools))
    block = run("audit", "--describe", saved)
    assert block.returncode == 0
    untouched = run("trim", saved).stdout

    config_file.write_bytes(block.stdout)
    blank = run("trim", "--name", "my-forms", saved)
    assert (blank.stdout, blank.stderr) == (untouched, b"")

    lines = block.stdout.split(b"\n")
    config_file.write_bytes(
        b"\n".join(line.replace(b'""  #', b'"Fact %d"  #' % n) for n, line in enumerate(lines))
    )
    summary = audit_json("--name", "my-forms", saved)["summary"]
    assert (list(summary["checks"]), summary["notes"]) == (["tool-name"], [])
    assert summary["configured"]["described_bytes"] > 0
    assert run("audit", "--describe", "--name", "my-forms", saved).stdout.count(
        b'"Fact '
    ) == block.stdout.count(b'""  #')


def test_a_name_that_matches_nothing_is_reported(tmp_path, config_file):
    (tmp_path / "list.json").write_text(json.dumps(TOOLS))
    config_file.write_text(
        "upstreams: {x: {describe: {gone: {description: A}, file_form: {parameters: {b: B}}}}}"
    )
    assert audit_json("--name", "x", tmp_path / "list.json")["summary"]["notes"] == [
        "describe.gone matches nothing.",
        "describe.file_form.parameters.b matches nothing.",
    ]


@pytest.mark.parametrize("transport", ["http", "stdio"])
async def test_descriptions_reach_a_real_client(transport, serve, server, config_file):
    describe = (
        "describe: {deal_image: {parameters: {image_url: The image URL, width: Target width in pixels}}}"
    )
    if transport == "http":
        url = server([*IMAGES, "bare", "{port}"]).url
        target = serve(config=f"upstreams: {{images: {{url: '{url}/mcp', {describe}}}}}").mcp + "/images"
        assert run("audit", "images").returncode == 0
    else:
        config_file.write_text(f"upstreams: {{images: {{{describe}}}}}")
        arguments = [*MCP_TRIM[1:], "wrap", "--name", "images", "--", *IMAGES, "bare"]
        target = StdioServerParameters(command=MCP_TRIM[0], args=arguments, env=dict(os.environ))
    async with Client(target) as client:
        [tool] = (await client.list_tools()).tools
        result = await client.call_tool("deal_image", {"image_url": "a.png", "width": 9})
    descriptions = [schema["description"] for schema in tool.input_schema["properties"].values()]
    assert descriptions == ["The image URL", "Target width in pixels"]
    assert result.content[0].text == "a.png?w=9"


def test_a_bare_sdk_server_gets_findings_and_a_described_one_none():
    bare = audit_json("--", *IMAGES, "bare")["findings"]
    assert [(found["check"], found["fix"].partition("In Python: ")[2]) for found in bare] == [
        ("no-description", 'image_url: Annotated[str, Field(description="...")]'),
        ("no-description", 'width: Annotated[int, Field(description="...")]'),
    ]
    good = run("audit", "--", *IMAGES, "described")
    assert (good.returncode, good.stdout.splitlines()[-1]) == (0, b"No findings.")


BOTH_ONLY = {"tools": {"only": ["get_*"]}, "clients": {"cline": {"tools": {"only": ["*_a", "gte_b"]}}}}


def test_a_clients_only_list_is_kept_with_its_stored_list():
    """The dashboard works out its previews from the stored settings."""
    original = compact([tool("get_a"), tool("get_b"), tool("put_a")])
    listing = make_listing(original, UpstreamSettings.of(BOTH_ONLY).for_client("cline"))
    stored = StoredList(None, [StoredPage(*texts_of(listing))], DEFAULT_VIEW)
    again = make_listing(original, stored.settings)
    assert [each["name"] for each in json.loads(again.served)] == ["get_a"]


def test_a_slip_in_a_clients_only_list_is_reported():
    settings = UpstreamSettings.of(BOTH_ONLY).for_client("cline")
    listing = make_listing(compact([tool("get_a"), tool("get_b")]), settings)
    assert unmatched(settings, listing.matched) == ["tools.only: gte_b"]
