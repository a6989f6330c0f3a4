"""Times `find_tools` on a list of 1,624 tools, and scores its replies to a file of searches.

Each line of QUERIES is {"server": NAME, "query": TEXT, "tools": [the right names]}. The server's tools are in
NAME.json, as {"tools": [...]}, in the folder `corpus` beside that file.
"""

import json
import random
import statistics
import time
from functools import cache
from pathlib import Path

import click
import lists
from report import number, table

from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.listing.details import reply_size
from mcp_trim.pipeline.catalogue import Catalogue

SETTINGS = UpstreamSettings(on_demand=True)
SEARCHES = 300


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    return result, (time.perf_counter() - start) * 1000


def speed():
    tools = lists.gateway()
    catalogue, reading = timed(Catalogue, lists.encoded(tools), SETTINGS)
    _, indexing = timed(catalogue.find, "first")
    sample = random.Random(1).sample(tools, SEARCHES)
    kinds = {
        "keywords": [" ".join(tool["name"].split("-")[1:3]) for tool in sample],
        "an exact name": [tool["name"] for tool in sample],
        "a whole description": [tool["description"] for tool in sample],
    }
    rows = []
    for kind, queries in kinds.items():
        times = [timed(catalogue.find, query)[1] for query in queries]
        rows.append([kind, number(statistics.median(times)), number(statistics.quantiles(times, n=20)[-1])])
    note = f"Reading the list took {number(reading)} ms, and the first search {number(indexing)} ms."
    table(f"A search of {len(tools):,} tools", ["query", "median ms", "95th percentile ms"], rows, note)


def quality(queries):
    @cache
    def catalogue(server):
        tools = json.loads((queries.parent / "corpus" / f"{server}.json").read_bytes())["tools"]
        return Catalogue(lists.encoded(tools), SETTINGS)

    first = defined = named = 0
    sizes = []
    for case in map(json.loads, filter(bytes.strip, queries.read_bytes().splitlines())):
        text, right = catalogue(case["server"]).find(case["query"]), set(case["tools"])
        reply = json.loads(text)
        found = [tool["name"] for tool in reply["tools"]]
        first += bool(right.intersection(found[:1]))
        defined += bool(right.intersection(found))
        named += bool(right.intersection([*found, *reply.get("others", ())]))
        sizes.append(reply_size(text))
    header = ["right tool first", "defined", "named", "median bytes", "most bytes"]
    row = [f"{figure:,.0f}" for figure in (first, defined, named, statistics.median(sizes), max(sizes))]
    table(f"Replies to {len(sizes)} searches", header, [row])


@click.command(help=__doc__)
@click.argument("queries", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(queries):
    speed()
    if queries:
        quality(queries)


if __name__ == "__main__":
    main()
