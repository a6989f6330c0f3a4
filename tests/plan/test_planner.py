"""Which step each server takes."""

import fnmatch
import itertools

import pytest

from harness import compact
from harness import tool as with_filler
from mcp_trim.clients import KNOWN_CLIENTS, OTHER
from mcp_trim.config.assignments import assignments_for, edit_for
from mcp_trim.config.file import Config
from mcp_trim.config.settings import UpstreamSettings
from mcp_trim.ledger.use import Use
from mcp_trim.listing.build import make_listing
from mcp_trim.listing.choices import holding_back
from mcp_trim.plan import costs, report
from mcp_trim.plan.asking import Survey
from mcp_trim.plan.estimator import Estimator
from mcp_trim.plan.planner import make_plan
from mcp_trim.plan.server import Server
from mcp_trim.plan.suggestions import suggestions
from plan.catalogues import tool, tools

CLINE, WINDSURF, CLAUDE_CODE = (KNOWN_CLIENTS[name] for name in ("cline", "windsurf", "claude-code"))
BAN = {"banned": frozenset({"delete_invoice"}), "restricted": {"delete_invoice": ""}}


def server(name, count, sentences=8, **fields):
    return Server(name, (compact(tools(count, sentences)),), name, **fields)


def writes(name, count, **fields):
    """Each of its tools is long, and so needs a key at `brief`."""
    return Server(name, (compact([tool(f"update_{n}", 12) for n in range(count)]),), name, **fields)


def size(given, config, client, edits=()):
    return Estimator(given, client, config).listed(edits).size


def steps(plan):
    return {row.server.name: row.step for row in plan.rows}


def text(plan):
    return report.as_text(plan, Survey())


def after(plan):
    return Config().with_edits(edit for row in plan.rows for edit in row.edits)


def test_brief_is_chosen_where_it_pays_and_nothing_is_hidden():
    plan = make_plan([server("small", 2, 2), server("big", 40), server("terse", 30, 0)], Config(), CLINE)
    assert steps(plan) == {"big": "brief", "terse": "safe", "small": "safe"}
    big = plan.rows[0]
    assert (big.planned.tools, big.helpers) == (41, ["tool_details"])
    assert big.planned.tokens < big.now.tokens / 2


def test_hidden_tools_are_not_credited_to_safe_alone(config_file):
    assert "safe alone saves" in text(make_plan([server("big", 40)], Config(), CLINE))
    config_file.write_text("upstreams: {big: {tools: {hide: ['get_*']}}}")
    assert "safe, without the tools that you hide," in text(make_plan([server("big", 40)], Config(), CLINE))


def test_a_saving_too_small_for_the_extra_requests_is_left():
    alone = writes("alone", 4)
    assert size(alone, Config(level="brief"), CLINE).tokens < size(alone, Config(), CLINE).tokens
    assert steps(make_plan([alone], Config(), CLINE)) == {"alone": "safe"}
    idle = writes("idle", 4, sessions=100)
    assert steps(make_plan([idle], Config(), CLINE)) == {"idle": "brief"}


def test_tools_in_regular_use_stay_whole():
    calls = {"update_invoice": 40, "list_invoice": 4, "create_invoice": 1, "gone": 90}
    plan = make_plan([server("big", 40, calls=calls, sessions=50)], Config(), CLINE)
    assert after(plan).upstream("big").tools.pin == ("update_invoice",)


@pytest.mark.parametrize("text", ["level: brief", "upstreams: {big: {level: brief}}"])
def test_they_do_so_too_where_the_user_chose_brief(config_file, text):
    config_file.write_text(text)
    [row] = make_plan([server("big", 40, calls={"update_invoice": 40}, sessions=9)], Config(), CLINE).rows
    assert (row.step, row.pinned, len(row.edits)) == ("brief", ("update_invoice",), 1)


def test_pins_from_use_give_way_to_a_budget():
    servers = [server("big", 40, calls={"update_invoice": 40}, sessions=9, restricted={"get_order": ""})]
    plan = make_plan(servers, Config(), CLINE, make_plan(servers, Config(), CLINE).planned.tokens - 1)
    assert (steps(plan), plan.rows[0].pinned, plan.fits) == ({"big": "brief"}, (), True)


def test_a_budget_moves_the_costliest_first_and_no_more_than_it_must():
    servers = [server("mid", 30), server("big", 60), server("low", 20)]
    usual = make_plan(servers, Config(), CLINE).planned.tokens
    assert steps(make_plan(servers, Config(), CLINE, usual)) == dict.fromkeys(["big", "mid", "low"], "brief")
    plan = make_plan(servers, Config(), CLINE, usual - 1)
    assert (steps(plan), plan.fits) == ({"big": "on_demand", "mid": "brief", "low": "brief"}, True)
    assert plan.rows[0].helpers == ["find_tools"]
    assert not make_plan(servers, Config(), CLINE, 50).fits


def test_an_approved_tool_is_pinned_when_its_server_goes_on_demand():
    plan = make_plan([server("big", 60, approved=frozenset({"get_invoice"}))], Config(), CLINE, 1500)
    assert (steps(plan), plan.rows[0].pinned) == ({"big": "on_demand"}, ("get_invoice",))


def test_a_server_with_a_banned_tool_goes_on_demand_only_once_that_is_hidden(config_file):
    servers = [server("big", 60, **BAN)]
    plan = make_plan(servers, Config(), CLINE, 1500)
    assert (steps(plan), plan.fits, plan.planned.tools) == ({"big": "brief"}, False, 60)
    assert "mcp-trim set big tools.hide+=delete_invoice" in text(plan)
    config_file.write_text("upstreams: {big: {tools: {hide: [delete_*]}}}")
    assert steps(make_plan(servers, Config(), CLINE, 1500)) == {"big": "on_demand"}


def test_on_demand_never_takes_away_a_prompt():
    plan = make_plan([server("big", 60, restricted={"delete_invoice": ""})], Config(), CLINE, 1500)
    assert steps(plan) == {"big": "brief"}


def test_a_server_with_no_name_never_changes_the_others():
    assert steps(make_plan([server("", 60)], Config(), CLINE, 500)) == {"": "on_demand"}
    assert steps(make_plan([server("", 60), server("tiny", 1, 0)], Config(), CLINE, 500)) == {
        "": "safe",
        "tiny": "safe",
    }


def test_on_demand_that_gets_round_a_ban_is_turned_off_for_that_client(config_file):
    config_file.write_text("on_demand: true")
    planned = after(make_plan([server("big", 60, **BAN)], Config(), CLINE))
    assert (planned.upstream("big", "cline").on_demand, planned.upstream("big").on_demand) == (False, True)


def test_a_shared_server_goes_on_demand_for_this_client_alone():
    planned = after(make_plan([server("big", 60, shared=True)], Config(), CLINE, 1500))
    assert (planned.upstream("big", "cline").on_demand, planned.upstream("big").on_demand) == (True, False)


def test_a_limit_on_tools_is_met_with_no_budget():
    plan = make_plan([server("big", 70), server("mid", 40)], Config(), WINDSURF)
    assert (steps(plan), plan.fits) == ({"big": "on_demand", "mid": "brief"}, True)


def test_our_own_tool_never_pushes_a_client_past_its_limit():
    plan = make_plan([server("big", 60), server("mid", 39)], Config(), WINDSURF)
    assert (steps(plan), plan.planned.tools) == ({"big": "brief", "mid": "safe"}, 100)


def test_a_client_with_its_own_search_stays_on_safe(config_file):
    config_file.write_text("upstreams: {big: {level: compact, on_demand: true}}")
    plan = make_plan([server("big", 60, view=CLAUDE_CODE.view())], Config(), CLAUDE_CODE, 10)
    assert (steps(plan), plan.rows[0].edits, plan.fits) == ({"big": "safe"}, [], False)


@pytest.mark.parametrize(
    ("text", "flags", "step"),
    [
        ("upstreams: {big: {level: compact, on_demand: false}}", {}, "compact"),
        ("clients: {cline: {level: safe, on_demand: false}}", {}, "safe"),
        ("upstreams: {big: {on_demand: false}}", {"level": "safe"}, "safe"),
        ("mode: observe", {}, "observe"),
    ],
)
def test_what_the_user_chose_stays(config_file, text, flags, step):
    config_file.write_text(text)
    [row] = make_plan([server("big", 60, flags=flags)], Config(), CLINE, 500).rows
    assert (row.step, row.edits, row.planned) == (step, [], row.now)


def test_only_what_the_client_hands_its_model_counts():
    pages = compact(tools(10)), compact(tools(30)[10:])
    assert [
        costs.direct(Server("a", pages, first_page_only=stops)).size.tools for stops in (True, False)
    ] == [10, 30]
    bare, prefixed = (costs.direct(server("a", 10, view=CLINE.view(name))).size for name in ("", "shop"))
    assert prefixed.tokens > bare.tokens


@pytest.mark.parametrize("client", [CLINE, WINDSURF])
def test_on_demand_is_priced_on_the_whole_list_however_it_is_paged(config_file, client):
    config_file.write_text("upstreams: {a: {on_demand: true, tools: {pin: [get_coupon]}}}")
    paged = Server("a", (compact(tools(10)), compact(tools(30)[10:])), first_page_only=client.first_page_only)
    cost = size(paged, Config(), client)
    assert (cost, cost.tools) == (size(server("a", 30), Config(), client), 3)


def suggested(given, client=CLINE):
    return {each.kind: each for each in suggestions(Estimator(given, client, Config()))}


def test_each_suggestion_keeps_its_promise(config_file):
    config_file.write_text("upstreams: {big: {tools: {hide: [merge_*]}}}")
    used = server("big", 40, calls={"get_invoice": 60}, sessions=9, never_called=frozenset({"get_refund"}))
    found = suggested(used)
    assert {"brief", "hide"} <= found.keys()
    for each in found.values():
        name, *assignments = assignments_for(each.edits)
        edits = [edit_for(name, assignment) for assignment in assignments]
        assert (
            size(used, Config(), CLINE, edits).tokens
            == each.tokens_after
            < size(used, Config(), CLINE).tokens
        )


def test_a_flag_that_blocks_a_step_is_named():
    flagged = server("big", 40, flags={"level": "safe"})
    assert "brief" not in suggested(flagged)
    assert "big: `level: brief` would pay, but the flag `--level safe`" in text(
        make_plan([flagged], Config(), CLINE)
    )


def test_unused_tools_are_hidden_by_the_shorter_list():
    names = [each["name"] for each in tools(40)]
    few, most = (suggested(server("big", 40, never_called=frozenset(n))) for n in (names[:2], names[2:]))
    assert assignments_for(few["hide"].edits) == ["big", "tools.hide+=get_invoice,list_invoice"]
    assert assignments_for(most["hide"].edits) == ["big", "tools.only=get_invoice,list_invoice"]


def test_the_price_of_leaving_observe_is_that_of_the_level(config_file):
    config_file.write_text("{mode: observe, level: brief}")
    assert "one more request" in suggested(server("big", 40))["strip"].price


def test_a_step_changes_only_for_a_clear_gain_and_says_why():
    """As the same use goes on, the step changes at most once, wherever the balance lies."""
    for count in range(4, 24, 2):
        config, taken = Config(), []
        for sessions in range(12):
            calls = {f"update_{n}": 1 for n in range(min(sessions // 2, count))}
            plan = make_plan(
                [writes("a", count, calls=calls, sessions=sessions)], config, CLINE, None, Config()
            )
            config, step = after(plan), plan.rows[0].step
            if taken and step != taken[-1]:
                assert "by its recorded use" in text(plan)
            taken.append(step)
        assert len(list(itertools.groupby(taken))) <= 2, taken


def test_what_a_list_really_cost_outweighs_the_guess(config_file):
    step = holding_back(Config(level="brief").upstream(), ())
    used = server("big", 20, sessions=8, uses={step: Use(8, 48, 48, 40_000)})
    assert steps(make_plan([used], Config(), CLINE)) == {"big": "safe"}
    config_file.write_text("level: brief")
    assert "To step back: mcp-trim set big level=safe" in text(plan := make_plan([used], Config(), CLINE))
    assert plan.rows[0].net < 0
    assert assignments_for(suggested(used)["back"].edits) == ["big", "level=safe"]


def test_pins_are_not_promised_to_end_requests_that_no_key_causes(config_file):
    config_file.write_text("level: brief")
    step = holding_back(Config().upstream(), ())
    calls = {"update_invoice": 8} | {f"get_{subject}": 20 for subject in ("invoice", "customer")}
    for requests, best in (48, "back"), (8, "pin"):
        used = server("big", 20, calls=calls, sessions=8, uses={step: Use(8, 48, requests, 9_000)})
        assert next(iter(suggested(used))) == best
        assert ("To step back" in text(make_plan([used], Config(), CLINE))) == (best == "back")


def test_a_list_too_large_for_a_small_model_is_told_what_on_demand_gives():
    huge = writes("huge", 600)
    least = make_plan([huge], Config(), CLINE, 16_000).planned.tokens
    assert f"With on_demand for huge, there would be {least:,}." in text(make_plan([huge], Config(), CLINE))
    assert suggested(huge)["on_demand"].tokens_after == least
    assert "on_demand" not in suggested(server("big", 40))
    assert "on_demand" not in text(make_plan([server("big", 40)], Config(), CLINE))


def test_like_advice_is_given_once_with_one_command():
    said = text(make_plan([server(name, 40) for name in "abc"], Config(), OTHER, 100))
    assert said.count("can't read") == 1
    assert "mcp-trim set " + " ".join(f"upstreams.{name}.on_demand=true" for name in "abc") in said


def test_what_safe_alone_leaves_is_shown():
    big = Server("big", (compact([with_filler(f"play_{n}") for n in range(30)]),))
    found = report.as_json(make_plan([big], Config(), CLINE, 500), Survey())
    safe = size(big, Config(), CLINE).tokens
    assert found["total"]["tokens_safe"] == found["servers"][0]["tokens_safe"] == safe
    assert found["total"]["tokens_planned"] < safe < found["total"]["tokens_direct"]


def test_a_client_with_its_own_search_is_offered_no_step():
    assert suggested(server("big", 40, view=CLAUDE_CODE.view()), CLAUDE_CODE) == {}


def test_a_plain_name_is_never_tried_as_a_pattern(monkeypatch):
    """So a list of thousands takes no longer for each tool than a list of one."""
    tried = []
    monkeypatch.setattr(fnmatch, "fnmatchcase", lambda _name, pattern: tried.append(pattern))
    hide = [*(f"update_{n}" for n in range(1, 50)), "gone", "old_*"]
    listing = make_listing(writes("a", 50).pages[0], UpstreamSettings.of({"tools": {"hide": hide}}))
    assert (listing.tools_after, len(listing.matched), set(tried)) == (1, 49, {"old_*"})
