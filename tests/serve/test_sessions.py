"""Which sessions `serve` keeps in memory."""

import weakref
from types import SimpleNamespace

import pytest
from aiohttp.test_utils import make_mocked_request

from mcp_trim.base import limits
from mcp_trim.serve.sessions import Sessions


@pytest.fixture
def find():
    sessions, link = Sessions([]), SimpleNamespace(name="books", route="books")

    def find(session_id, method="POST"):
        request = make_mocked_request(method, "/", {"Mcp-Session-Id": str(session_id)})
        return sessions.find(request, link, [])

    return find


@pytest.fixture(autouse=True)
def _few_sessions(monkeypatch):
    monkeypatch.setattr(limits, "SESSIONS", 3)


def test_only_the_most_recent_idle_sessions_are_kept(find):
    first, second = weakref.ref(find("a")), weakref.ref(find("b"))
    for name in "acd":
        find(name)
    assert first() is find("a")
    assert second() is None


def test_a_session_with_an_open_stream_outlasts_any_number_of_others(find):
    streaming = find("a", "GET")
    for number in range(10):
        find(number)
    assert find("a") is streaming


def test_ended_sessions_do_not_push_out_an_idle_one(find):
    idle = weakref.ref(find("a"))
    for number in range(10):
        find(number)
        find(number, "DELETE")
    assert idle() is find("a")
