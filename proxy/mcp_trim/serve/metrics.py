"""/metrics. It counts this process's traffic alone, so that the figures of many proxies add up."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from aiohttp import web

from mcp_trim.ledger import Ledger
from mcp_trim.ledger.records import SESSION_LOST, HealthCheck, ListRecord, ReplyKind, SessionRecord
from mcp_trim.serve.site import Site

if TYPE_CHECKING:
    from prometheus_client import Metric

# The one label is the upstream, which the user names. Clients and servers name the rest, without bound.
COUNTERS = {
    "lists": "Pages of tools/list that were relayed.",
    "bytes_before": "Bytes of those replies as the upstream sent them.",
    "bytes_after": "Bytes of those replies as the client got them.",
    "bytes_saved": "Bytes saved. A list that grew counts as 0.",
    "bytes_would_save": "Bytes that strip mode would have saved on top of those, in the other modes.",
    "bytes_hidden": "Bytes of tools that `tools:` or `on_demand` left out.",
    "bytes_described": "Bytes that `describe:` added.",
    "own_replies": "Calls that mcp-trim answered itself: details, searches and refusals.",
    "own_reply_bytes": "Bytes of text that those replies gave the model.",
    "tool_calls": "Calls of tools.",
    "trim_failures": "Lists that went through untrimmed, or partly so.",
}


class Metrics:
    """Counts in plain numbers, and loads prometheus_client at the first scrape."""

    def __init__(self, site: Site, ledger: Ledger) -> None:
        self._site = site
        self._ledger = ledger
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._failing: defaultdict[str, set[HealthCheck]] = defaultdict(set)  # At any client's last try.

    def record_list(self, record: ListRecord) -> None:
        counts = self._counts[record.session.upstream]
        counts["lists"] += 1
        counts["bytes_before"] += record.bytes_before
        counts["bytes_after"] += record.bytes_after
        counts["bytes_saved"] += max(0, record.bytes_saved)  # A counter that falls reads as a restart.
        counts["bytes_would_save"] += max(0, record.bytes_would_save)
        if record.listing.settings.mode != "observe":
            counts["bytes_hidden"] += max(0, record.listing.hidden_bytes)
            counts["bytes_described"] += max(0, record.listing.described_bytes)

    def record_call(self, session: SessionRecord, tool: str) -> None:
        self._counts[session.upstream]["tool_calls"] += 1

    def record_failure(self, session: SessionRecord) -> None:
        self._counts[session.upstream]["trim_failures"] += 1

    def record_reply(self, session: SessionRecord, kind: ReplyKind, size: int) -> None:
        self._counts[session.upstream].update(own_replies=kind != "hint", own_reply_bytes=size)

    def record_state(self, session: SessionRecord, check: HealthCheck, problem: str) -> None:
        if problem and problem != SESSION_LOST:
            self._failing[session.upstream].add(check)
        else:
            self._failing[session.upstream].discard(check)

    async def handle(self, request: web.Request) -> web.Response:
        from prometheus_client.exposition import choose_encoder

        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encode(self), headers={"Content-Type": content_type})

    def collect(self) -> "Iterator[Metric]":
        from prometheus_client import ProcessCollector
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

        links = {link.name: link for link in self._site.upstreams().values()}
        for name, meaning in COUNTERS.items():
            counter = CounterMetricFamily(f"mcp_trim_{name}", meaning, labels=["upstream"])
            # An upstream's series begin at 0, or increase() would miss its first list.
            for upstream in sorted({*links, *self._counts}):
                counter.add_metric([upstream], self._counts[upstream][name])
            yield counter
        failing = GaugeMetricFamily(
            "mcp_trim_upstream_failing", "1 while it fails a check.", labels=["upstream"]
        )
        for upstream, link in links.items():
            failing.add_metric(
                [upstream], bool(link.problem or (self._failing[upstream] and not link.mended))
            )
        yield failing
        yield GaugeMetricFamily(
            "mcp_trim_ledger_failing", "1 while the ledger can't be written.", bool(self._ledger.problem)
        )
        yield CounterMetricFamily(
            "mcp_trim_ledger_dropped", "Records that will never reach the ledger.", self._ledger.dropped
        )
        yield from ProcessCollector(registry=None).collect()
