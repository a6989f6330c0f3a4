import pytest

from rules.support import (
    parameter,
    run,
    string,
    tool,
    with_keywords,
)


@pytest.mark.parametrize(
    ("name", "title"), [("page_size", "Page Size"), ("userID", "Userid"), ("title", "Title")]
)
def test_a_title_made_from_the_name_goes(name, title):
    assert parameter("titles", string(title=title), name) == string()


@pytest.mark.parametrize(("name", "title"), [("t", "Timeout"), ("rate", "Rate (%)"), ("owner", "Job Owner")])
def test_a_title_that_says_more_stays(name, title):
    assert parameter("titles", string(title=title), name) == string(title=title)


@pytest.mark.parametrize("title", ["run_jobArguments", "RunJobInput", "launchArguments"])
def test_the_title_of_the_whole_schema(title):
    assert run("titles", with_keywords(tool(), title=title)) == tool()


def test_the_labels_of_a_unions_branches_stay():
    given = {"anyOf": [{"title": "Job", "properties": {}}, {"title": "Run", "properties": {}}]}
    assert parameter("titles", given) == given


def test_the_tools_own_title_and_titles_in_literals_stay():
    given = tool(memo={"default": {"title": "Memo"}, "x-form": {"title": "Memo"}}) | {"title": "Run Job"}
    assert run("titles", given) == given


def test_output_schemas_get_the_same():
    given = tool() | {"outputSchema": {"properties": {"result": string(title="Result")}}}
    assert run("titles", given)["outputSchema"] == {"properties": {"result": string()}}
