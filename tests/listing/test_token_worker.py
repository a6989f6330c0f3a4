from harness import compact, tool, wait_for
from mcp_trim.clients import DEFAULT_VIEW, View
from mcp_trim.listing import token_worker, tokens


def test_it_counts_as_the_tokenizer_does_outlives_a_kill_and_ends_when_idle(monkeypatch):
    worker, tools = token_worker._Worker(), [tool(), tool("名前\n"), None]
    assert worker.measure(compact(tools), DEFAULT_VIEW)[0] == tokens.tool_tokens(tools)
    assert worker.measure(compact(tools), View("names", 2, "x_"))[0] == tokens.tool_tokens(
        tools, View("names", 2, "x_")
    )
    worker._child.kill()
    worker._child.wait()

    monkeypatch.setattr(token_worker, "_IDLE_SECONDS", 0.1)
    assert worker.measure(compact(tools), DEFAULT_VIEW)[0] == tokens.tool_tokens(tools)
    child = worker._child
    wait_for(lambda: child is None or child.poll() is not None)
