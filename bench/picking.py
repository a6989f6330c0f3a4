"""Tests whether a model picks the right tool from a brief list. QUERIES is as for search.py.

Give the sheet to a model that has not seen the original lists, and score the answers that it writes.
"""

import json
from itertools import groupby
from pathlib import Path

import click
import lists

from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.build import make_listing
from mcp_trim.listing.tokens import model_text
from mcp_trim.protocol import jsonrpc

TASK = """Below are servers' tools, as [name, description, input schema], each list followed by requests.
For each request, pick the one tool of that server that you would run. Leave tool_details aside.
Answer with one JSON object that maps each request's number to a tool's name."""
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def sheet(cases, corpus):
    yield TASK
    for server, numbered in groupby(cases.items(), lambda pair: pair[1]["server"]):
        tools = json.loads((corpus / f"{server}.json").read_bytes())["tools"]
        served = make_listing(lists.encoded(tools), UpstreamSettings(level="brief")).served
        yield f"\n# Tools of {server}"
        yield from (model_text(tool).decode() for tool in jsonrpc.loads(served))
        yield f"\n# Requests for {server}"
        yield from (f"{number}. {case['query']}" for number, case in numbered)


@click.command(help=__doc__)
@click.argument("queries", type=FILE)
@click.option("--score", "answers", type=FILE, help="The model's answers. Without it, the sheet is printed.")
def main(queries, answers):
    lines = filter(bytes.strip, queries.read_bytes().splitlines())
    cases = {str(number): json.loads(line) for number, line in enumerate(lines, 1)}
    if not answers:
        print(*sheet(cases, queries.parent / "corpus"), sep="\n")
        return
    picked = json.loads(answers.read_bytes())
    wrong = {number: case for number, case in cases.items() if picked.get(number) not in case["tools"]}
    for number, case in wrong.items():
        print(f"{number}. {case['query']}: picked {picked.get(number)}, not {' or '.join(case['tools'])}")
    print(f"{len(cases) - len(wrong)} of {len(cases)} right")


if __name__ == "__main__":
    main()
