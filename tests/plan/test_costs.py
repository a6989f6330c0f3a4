"""The caches that the dashboard fills in a long-running `serve`."""

import gc
import json
import tracemalloc

from mcp_trim.base.limits import MB
from mcp_trim.config.file import Config
from mcp_trim.plan import costs, suggestions
from mcp_trim.plan.estimator import Estimator
from mcp_trim.plan.server import ANY_CLIENT, Server


def test_long_names_and_settings_do_not_pile_up(monkeypatch):
    monkeypatch.setattr(costs, "measure", lambda *_: ([1], 4))

    def look_at(number):
        text = f"{number}{'x' * (MB // 2)}"
        server = Server("db", (json.dumps([{"name": text, "inputSchema": {"type": "object"}}]).encode(),))
        config = Config(None, (b"", {"upstreams": {"db": {"describe": {"a": {"description": text}}}}}))
        suggestions.suggestions(Estimator(server, ANY_CLIENT, config))

    look_at(0)
    tracemalloc.start()
    for number in range(40):
        look_at(number)
    gc.collect()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 15 * MB
