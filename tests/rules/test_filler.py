import pytest

from mcp_trim_rules import Options, trim
from rules.support import (
    checked,
    descriptions,
    parameter,
    run,
    string,
    summary,
    tool,
    with_keywords,
)

TYPES = {"s": "string", "i": "integer", "b": "boolean", "a": "array"}


def is_removed(row):
    """A row is `TOOL[: SUMMARY] | PARAMETER[:TYPE] | DESCRIPTION`."""
    owner, named, text = (part.strip() for part in row.split("|", 2))
    name, _, kind = named.partition(":")
    owner, _, about = owner.partition(": ")
    schema = {"type": TYPES[kind or "s"], "description": text}
    return "description" not in parameter("filler", schema, name, owner=(owner, about or "Does it."))


FILLER = """
solve | grid | grid to process
solve | maxSteps:i | Max steps to process.
solve | max_steps:i | maxSteps
solve | filepath | The file path
solve | user_name | Username
solve | grid | Parameter 'grid'
solve | grid | Query parameter: grid
solve | grid | Field: grid
solve | grid | The grid value
solve | grid | No description provided.
solve | grid | TBD
solve | grid | Enter the grid.
solve | grid | grid of type string
solve | grid | 请输入grid
solve | grid | gridを指定してください
solve | grid |
solve | grid | string
solve | shelves:a | List of shelves
solve | org_id | The organisation's unique identifier
solve | dst_dir | Destination directory
solve | dry_run:b | Whether to dry run
solve | limit:i | Maximum number of results to return
solve | page:i | Page number
solve | grid | grid 参数
solve | grid | 待处理的grid
solve | project_id | 项目ID
solve | user_name | ユーザーの名前
solve | file_path | 파일 경로
solve | grid | 설명 없음
cancel_booking | id | ID of the booking to cancel
getShelfLabel: Gets a shelf label. | id | The label ID
list_bookings | status | Filter bookings by status
list_bookings | status | Status filter
list_merge_requests | author_id | ID of the author of the merge request
create_shelf | name | Name of the new shelf
add_book_to_shelf | shelf_id | The ID of the shelf to add the book to
add_book | list_id | The ID of the list to add the book to
get_book | shelf_id | ID of the shelf containing the book
list_books | folder_id | ID of the folder to list books from
delete_book | book_id | ID of the book being deleted
send_note | note | The note to send
book_room | guests:i | Number of guests
solve | x:i | X coordinate
solve | is_final:b | If this is final
delete_project | project_id | 要删除的项目ID
get_user: Gets an Acme user. | user_id | ID of the Acme user
create_shelf | private:b | Whether the shelf should be private
list_books | include_lost:b | Include lost books in the results
solve | pet | Pet struct for Pet
solve | grid | An enumeration.
mean | numbers:a | Array of numbers to find the mean of
random_shuffle | items:a | List of items to shuffle
browser_fill | value | Value to fill
generate_chart | width:i | Set the width of the chart.
list_books | count:i | Limits the number of items in the response
list_books | limit:i | 返回结果的最大数量
list_books | order | Sort order
search_books | q | Search query
get_slide | slide_index:i | Index of the slide to get information about
list_shelf_books | shelf_id | ID of the shelf whose books should be returned
create_loan | is_draft:b | Indicates whether the loan is a draft
get_reader | reader_id | Identifies the reader
list_books | limit:i | How many books to return
get_tide | port | The port to get the tide for
put_item: Puts an item into an AcmeDB table. | table_name | AcmeDB table name
acmedb_scan: Scans it. | table_name | Name of the AcmeDB table
list_objects: Lists objects in an A3 bucket. | bucket | A3 bucket name
list_pods: Lists Acme pods. | namespace | Acme namespace
get_loan: Gets a loan from Acme. | reader_id | Acme reader ID
start_pg: Starts an Acme database. | pg_id | ID of the Acme database to start
update_sale: 更新特賣活動。 | sale_id | 特賣活動 ID
list_shelves | parent_id | Parent shelf ID
list_books | folder_id | The folder to list books from
update_post | comments:b | Enable comments
update_post | logging:b | Enable logging
update_post | ssl:b | Enable SSL
update_post | comment_enabled:b | Enable comment
upload_book | split:b | Enable split mode
get_reader: Gets a reader. | reader_id | ID of reader
books: Returns a list of books. | status | Filter by status
list_books: List or search books. | filter_status | Filter on status
list_books | status | Optional: filter by status
list_books | status | 按状态筛选
list_books | excluded_tags:a | Tags to exclude from the results
list_books | sort_by | Field to sort by
list_books | page_token | Token for the next page of results
search: Search for books. | query | Search query for books
create_api | cors:b | Enable CORS
create_api | cors_enabled:b | Enable/disable CORS for the API
create_loan | billable:b | Marks the loan as billable
delete_shelf | force:b | Force deletion
query_metrics | database | The database to query
solve | allow_ties:b | Whether ties are allowed
list_books | order_id | Filter by order
create_shelf | name | A name for the new shelf
create_zone | a_record | A record
run_query: Run a SQL query. | query | SQL query
share_doc | download_enabled:b | Enable download
copy_file | overwrite:b | Whether to overwrite
get_issue | issue_id | The ID of an issue
solve | shelves:a | An array of shelves
solve | dry_run:b | Perform a dry run
query_loans: Lists loans. | owner | Filter by owner
list_merge_requests: Lists merge requests. | state | Filter by state
"""

FACTS = """
reply_thread: Reply to a comment. | comment | The comment to reply to
get_photo: Get a rendered photo. | color | Color filter
migrate_database: Migrate a MySQL database to Postgres. | database | MySQL database
get_fit | log:b | Use log
solve | timeout:i | Timeout (s)
solve | timeout:i | Timeout(s)
solve | timeout:i | Timeout in s
solve | depth:i | Depth (in)
solve | current:i | Current in A
solve | language | Language: de
solve | operator | in, by
solve | separator | ,
solve | separator | -
solve | status | todo
solve | direction | desc
solve | share:i | Share (%)
solve | offset:i | Offset from 1
solve | date | Date from
solve | date | To date
solve | scope | Scope or "all"
solve | file | The .toml file
solve | file | Input file
solve | name | A unique name
solve | name | Your name
solve | key | The Enter key
solve | sort | Sort field
solve | name | The name of the parameter
solve | id | Process ID
solve | name | Container name
solve | id | Record ID
solve | model | Model provider
solve | type | Indicator type
solve | position:i | Positive position
solve | no_cache:b | Cache
solve | verify:b | Do not verify
solve | verify | Whether to verify
solve | shelves | List of shelves
solve | ticket:i | Ticket number
solve | limit:i | Required limit
solve | width:i | 宽度（像素）
solve | path | 相对路径
solve | name | 旧名称
get_shelf_by_id | shelf | Shelf ID
get_shelf | team_id | ID of the shelf
list_shelf_labels | id | ID of the shelf to list labels for
list_cards | id | List ID
add_reader_to_club | id | Club ID
update_shelf | name | New name
update_shelf | name | Name of the shelf to update
rename_shelf | name | Name of the shelf to rename
close_bookings | status | Filter by status
list_bookings | archived:b | Include archived
search_books | fields:a | Fields to return
merge_branch | branch | Branch to merge into
merge_branch | branch | Branch to merge from
read_log | line:i | Line to read from
send_btc | amount:i | Amount in BTC
swap_btc_for_eth | amount:i | BTC amount
read_log: Reads lines of a log. | offset:i | Number of lines to skip
create_loan | date | Date created
find: Finds a book by its ISBN code. | code | ISBN code
pick: Picks by XQuery expression. | expression | XQuery expression
tidy: Tidies a shelf when it is full. | tidy_shelf:b | Whether to tidy the shelf when it is full
send_note | user_id | ID of the user sending the note
block_loan | loan_id | ID of the blocking loan
list_shelves | shelf_id | ID of the containing shelf
pay_fine | account_id | Account ID to pay from
restore_database | database | Database to restore into
upload_file | file_path | File path to upload to
create_branch | branch | Branch to create from
list_loans | loan_id | Loan ID to list from
get_flights | airport_code | Code of the airport to get flights to
create_folder | folder_id | ID of the folder to create the folder in
create_loan | request_id | A unique ID
move_book | shelf_id | ID of the shelf containing the book
copy_file | file_name | File name for the copy
replace_text | text | Text to replace with
convert_file | format | Output format
update_stock | quantity:i | Quantity to change by
update_book | labels:a | Labels to set
update_shelf | shelf_name | Name of the shelf to update
manage_tags: Adds or removes tags. | tags:a | Tags to remove
create_or_update_page | page_id | ID of the page to update
search_books: Searches books by title or text. | query | Text to search in the title
search_books: Searches books by CQL. | query | CQL search query
list_shelves: Lists shelves with books. | limit:i | Maximum number of books
send_eth | amount | Amount of ETH to send
create_order | price:i | Price of an item
summarize_text | language | Language of the response
remove_shelf | books:b | Remove books
set_lock | state:b | True to enable
get_reader | name | Display name
get_reader | reader_id | Reader IDs
solve | page:i | Number of pages
solve | line_number:i | Number of lines
solve | rows:a | Array of arrays
solve | lat_lng | lng, lat
solve | owner_repo | repo:owner
solve | tags | [tags]
solve | grade | Grade A
solve | datum | Datum von
solve | id | 任意のID
solve | name | Given name
create_branch: Creates a branch from an existing branch. | branch | Name of the branch to be created
remove_member: Removes a member from a team. | id | ID of the member
update_task | project_id | ID of the project containing the task
solve | name | Parameter name
solve | ts | Timestamp
solve | pet | Cents struct for Cents
solve | name_or_id | ID
solve | manager_assistant | Manager of the assistant
send_email: Sends an email from a sender to a recipient. | address | Address of the sender
book_flight: Books a flight from one airport to the arrival airport. | airport | Airport of arrival
resize_image: Resizes an image on a canvas. | width:i | Width of the canvas
resize_image: Resizes an image. | width:i | Width of the image
set_user_manager: Sets a user's manager. | email | Email of the manager
set_user_manager: Set user manager | name | Name of the manager
get_invoice: Gets the invoice of an order. | id | ID of the invoice
translate_text | language | Language of the text
upload_file: Adds a file to the bucket. | path | Path of the file to add
delete_user | password | Password of the user
create_quota | tags:a | Tags to apply the quota to
create_summary | tab | Tab for the summary
create_task | user_id | ID of the user to create the task for
create_task | task_id | Unique ID of the task
mean | numbers:a | Array of numbers to find the median of
phone_call | number | Number to call
text_replace | value | Value to replace
cell_update | value | Value to update
update_chart | width:i | Set the width of the chart
get_orders | order | Sort field
solve | limit:i | 返回字节的最大数量
list_books | limit:i | Limits the number of bytes in the response
list_messages | user_id | ID of the user whose mentions should be returned
get_slide | slide | Slide index
create_page_from_template | folder_id | ID of the folder containing the template
create_meeting | attendees:a | Optional attendees of the meeting
create_meeting | attendee | Optional attendee
list_books | fields:a | Fields to filter by
list_books | column_name | Column name to filter on
list_books | language | Filter by language
list_books | lost:b | Filter by lost
list_books | tags:a | Tags in the results
search_files | max_results:i | Maximum number of files
scan: Search for text in books. | limit:i | Maximum number of books
purge: Find old loans and delete them. | status | Filter by status
purge: 查询并删除订单 | status | 按状态筛选
push_customer: Pushes a customer to Acme. | customer_id | Acme customer ID
create_task: Creates a task from an Acme issue. | project_id | Acme project ID
get_paper: Gets a paper from Acme. | paper_id | Acme ID
send_payment: Sends a BTC payment. | amount | BTC amount
grant_access: Grants Admin access. | user_id | Admin user ID
open_review: Opens a review against the base branch. | branch | Base branch
create_backup | database_name | Backup database name
get_flights: Gets flights to a city from an airport. | city | The city to get flights for
get_article | language | Language to get the article in
get_tile | latitude | Latitude of the center
disable_features | cors:b | Enable CORS
toggle_lock | state:b | Enable state
get_messages | read:b | Mark as read
create_repo | readme:b | Create README
delete_torrent | disk:b | Delete from disk
run_job | owner | Owner of the process
get_price | currency_id | ID of the currency to get the price in
list_flights | region | The region to list flights from
create_file | root:b | Create as root
mute_channel | notices:b | Enable notices
search_videos: Search for text in videos. | limit:i | Maximum number of videos
run_tests: Runs tests on Staging. | database_name | Staging database name
search_datasets | size:i | Filter by size
search_shoes | size | Size filter
list_indexes | order | Filter by order
list_visits | page | Filter by page
list_visits | page_number:i | Filter by page number
list_calls | direction | Filter by direction
list_images | width:i | Filter by width
list_books | size:i | Size of the books to return
list_comments | page | Page to list comments for
search_tickets | number:i | Number of the ticket
get_order | order | Sort order
create_record: Create a DNS record. | record | A record
create_record: Create a DNS record. | record_name | A record name
create_test | variant | A variant
run_query: Run a SQL or GraphQL query. | query | SQL query
run_query: Run a SQL or GraphQL query. | query | GraphQL query
run_query: Run a SQL/GraphQL query. | query | SQL query
run_query: Run a SQL, Cypher or GraphQL query. | query | SQL query
run_query: Run a SQL query from natural language. | query | SQL query
delete_item: Delete a file (or folder). | path | File path
list_items: List issues and comments. | author | Filter issues by author
get_user: Get a user from Slack or email. | user_id | Slack user ID
get_log: Get logs without Audit trail. | trail_id | Audit trail ID
share_doc | download:b | Enable download
create_bucket | overwrite:b | Enable overwrite
update_issue | duplicate:b | Mark as duplicate
update_issue | duplicate:b | Whether the issue is a duplicate
create_job | job_id | The unique ID of the job
solve | cookie | Cookie value
solve | header | The value for the header
solve | hint | Placeholder
solve | size_mb:i | Size Mb
get_gene | symbol | Ticker symbol
ueberweisung: Geld überweisen | konto | An Konto
senden | adresse | An Adresse
senden | name | An Name
enviar | cuenta | a cuenta
enviar | pago_cliente | Pago a cliente
zahlung: Zahlung an Kunde | id | Kunde ID
pagar: Pagar a cliente | id | Cliente ID
github_sync_gitlab: Sync a GitHub repo with GitLab. | repo | GitHub repo
github_mirror: Mirror a GitHub repo to GitLab. | repo | GitHub repo
github_get_repo: Get a GitHub or GitLab repo. | repo | GitHub repo
query_set_owner: Set the owner on records matching a query. | owner | Filter by owner
query_set_owner | owner | Filter by owner
list_cleanup: Deletes old entries. | owner | Filter by owner
attach_volume: Attach a volume to a server. | name | The volume name
snapshot_volume: Snapshot a volume. | name | Volume name
invite_user: Invite a user on behalf of an admin. | name | User name
grant_role: Grant a role to a user. | name | Name of the role
create_task | parent | Parent task
list_tasks | parent | Parent task
create_task | parent_id | Parent task ID
update_post | comment:b | Enable comment
update_post | reply:b | Turn on reply
update_post | like:b | Whether like is enabled
get_user: Haalt een gebruiker op | email_telefoon | Telefoon of email
get_user: Zoek klant | klant_id | ID of klant
delete_file: Update file of folder | path | Path of file
list_comments | page_number:i | Page to list comments for
get_order | order_number | Order value
create_job | container:b | Run in container
"""


@pytest.mark.parametrize("row", FILLER.strip().splitlines())
def test_filler_goes(row):
    assert is_removed(row)


@pytest.mark.parametrize("row", FACTS.strip().splitlines())
def test_a_fact_stays(row):
    assert not is_removed(row)


def test_new_goes_without_saying_once_an_id_picks_the_thing():
    given = tool("update_shelf", "Updates it.", shelf_id=string(), name=string("New name"))
    assert descriptions(run("filler", with_keywords(given, required=["shelf_id"])))["name"] is None
    assert run("filler", given) == given


@pytest.mark.parametrize(
    ("name", "kind"), [("copies", "integer"), ("balance", "string"), ("tags", "array"), ("content", "string")]
)
def test_new_stays_where_the_value_could_have_been_added(name, kind):
    changed = {name: {"type": kind, "description": f"New {name}"}}
    given = with_keywords(
        tool("update_shelf", "Updates it.", shelf_id=string(), **changed), required=["shelf_id"]
    )
    assert run("filler", given) == given


def test_an_updated_date_is_not_just_a_new_one():
    given = tool("update_shelf", "Updates it.", shelf_id=string(), date=string("Updated date"))
    given = with_keywords(given, required=["shelf_id"])
    assert run("filler", given) == given


def test_the_value_of_a_number_may_be_its_worth():
    schema = {"type": "number", "description": "Order value"}
    assert parameter("filler", schema, "order") == schema


def test_required_before_a_noun_is_a_kind_of_it():
    given = with_keywords(tool("create_form", "Makes it.", role=string("Required role")), required=["role"])
    assert checked([given], Options()) == [given]


def test_a_read_only_hint_shows_that_a_parameter_can_only_filter():
    given = tool("overdue", "Late ones.", status=string("Filter by status"))
    assert run("filler", given) == given
    assert descriptions(run("filler", given | {"annotations": {"readOnlyHint": True}})) == {"status": None}


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        (
            {
                "list_books": "Lists Acme books.",
                "get_book": "Gets an Acme book.",
                "close": "Closes a loan in Acme.",
            },
            None,
        ),
        ({"list_books": "Lists Acme books.", "get_book": "Gets a book."}, "Acme reader ID"),
        (
            {f"get_acme_{noun}": f"Gets an Acme {noun}." for noun in ("book", "loan", "fine")},
            "Acme reader ID",
        ),
        (
            {f"get_{p}{n}": f"Gets a loan in {p}." for p in ("Acme", "Bolt") for n in range(3)},
            "Acme reader ID",
        ),
    ],
)
def test_the_lists_product_goes_without_saying(others, expected):
    tools = [
        tool("renew", "Renews it.", reader_id=string("Acme reader ID")),
        *map(tool, others, others.values()),
    ]
    assert descriptions(run("filler", *tools)[0]) == {"reader_id": expected}


def test_a_limit_and_a_page_size_are_told_apart():
    given = tool(
        "list_books",
        "Lists books.",
        limit=string("Maximum number of books to return"),
        page_size=string("Number of books to return per page"),
    )
    assert run("filler", given) == given


def test_of_two_values_the_verb_tells_which_is_which():
    given = tool("form_fill", "Fills it.", value=string("Value to fill"), old_value=string())
    assert run("filler", given) == given


def test_the_names_above_a_field_count():
    address = {"type": "object", "properties": {"city": string("City of the address")}}
    assert parameter("filler", address, "address")["properties"]["city"] == string()
    assert parameter("filler", address, "sender") == address


def test_a_description_that_a_reference_shares_stays():
    given = tool(origin=string("The origin"), goal={"$ref": "#/properties/origin"})
    assert run("filler", given) == given


def test_a_tool_keeps_its_own_description():
    assert summary("filler", "Run job") == "Run job"


def test_the_users_phrases_match_any_spelling_of_the_name():
    given = tool(pageSize=string("Page size, à traiter."), cost=string("cost, à traiter en euros"))
    (trimmed,) = checked([given], Options(filler=("{name}, à traiter",)))
    assert descriptions(trimmed) == {"pageSize": None, "cost": "cost, à traiter en euros"}


def test_a_name_above_does_not_replace_the_fields_own():
    booking = {"type": "object", "properties": {"truck_id": string("Truck booking ID")}}
    assert parameter("filler", booking, "truck_booking") == booking


@pytest.mark.parametrize("text", ["Arguments for the get_book tool.", "Request model for getting a book"])
def test_a_generators_stamp_on_the_whole_schema(text):
    given = tool("get_book", "Gets a book.")
    assert run("filler", with_keywords(given, description=text)) == given


def test_the_change_gives_a_source_for_every_word():
    given = tool("delete_invoice", "Deletes it.", id=string("The ID of the invoice to delete."))
    assert trim([given]).changes[0].evidence == (
        ("The", "grammar"),
        ("ID", "the name"),
        ("of the", "grammar"),
        ("invoice", "the tool's object"),
        ("to delete", "the tool's verb"),
    )
