"""Every sentence that can be filler. A description that fits none of them stays.

A `{slot}` stands for words that `name_slots` or `tool_slots` takes from the parameter or its tool. It is
empty where they give none. `a|b` is a choice, `_` joins the words of one choice, and `?` marks what may be
left out. Articles are passed over.
"""

SHORTHANDS = {
    "{name}": "{list_of}? {name} {list}?",
    "{whether}": "whether|whether_to|whether_or_not_to|if|if_true|when_true|true_to|true_if|set_to_true_to"
    "|if_set_to_true|flag_to|boolean_to|indicate+_whether|indicate+_if|indicating_whether"
    "|flag_indicating_whether|flag_indicating_if|specify+_whether|specify+_whether_to",
    "{to_return}": "to_return|to_retrieve|to_fetch|to_get|to_load|to_list|to_be_returned|returned",
    "{paging}": "for_pagination|in_response",
}
"""Written out in each form before it is matched."""

GRAMMAR = (
    "{new}? {owner}? {name}",  # The user IDs, Invoice date, Updated title
    "{part_of_name}",  # ID
    "{type}",  # Array of strings
    "{new}? {name} of|associated_with|that_identify+|that_uniquely_identify+ {owner}",  # Date of the invoice
    "{name} for {attribute_owner}",  # Title for the page
    "{new} {name} for {owner}",  # New goal for the sprint
    "identify+|identifying {identified}",  # Identifies the user, on `user_id`
    "{name} for|of|in {task}",  # Options for the simulation, in `simulate`
    "{name} to_apply_to|to_set_on|to_add_to {new_thing}",  # Tags to apply to the new view
    "{name} value+? {to_set} {on_owner}",  # Colour to set on the card
    "{part_of_name} used? to_connect_to {service}",  # Password used to connect to the database
    "{name} to {by_verb} by",  # Field to sort by, on `sort.field`
    "set {name} of|for {new_thing}",  # Set the width of the chart, in `generate_chart`
    "{name} in {product}",  # Map ID in Acme
    "{parent} {name}",  # Address city, on `address.city`
    "{name} of|in|for {parent}",  # Rows in this grid
    "{owner}? {name} {to_verb} {rest}?",  # ID of the guest to add to the folder, in `add_guest_to_folder`
    "{name} of|for|that_identify+ {owner} {to_verb}",  # ID of the comment to delete, on `id`
    "{path} to {owner} {to_verb}?",  # Path to the file to delete
    "{to_verb} {owner}? {name}",  # The same, in the order of Chinese
    "{name} to_find|to_calculate|to_compute {computed} of|for",  # Numbers to find the mean of, in `mean`
    "{amount} to_return|to_retrieve|to_fetch|to_load",  # Maximum number of pages to return, on `max_pages`
)

PLACES = (
    "{name} to {verb} {object}? information? {link}",  # ID of the board to list cards from
    "{name} {link} which to {verb} {object}",  # ID of the board from which to list cards
    "{name} {link} which new? {object} {is_there}",  # ID of the board to which the card will be added
    "{name} new? {object} belong+ to",  # The group that the user belongs to
    "{name} to_which new? {object} {added_to}",
    "{name} whose {object} should_be_returned|to_return|to_list",  # ID of the board whose cards to list
    "{name} with {object} {its_verb}",
    "{name} where|on_which|in_which new? {object} {is_there} in?",  # ID of the board where the card is
    "{name} {containing} new? {object} {its_verb}?",  # ID of the board that contains the card to delete
)

FLAGS = (
    "{whether}? {flag} {owner}?",  # Whether maintainers can modify the pull request
    "{whether}? apply_to {flag} {parts}",  # Apply to the top border, in `set_borders`
    "{whether}? {flag} {on_owner}",  # Send notices for the booking
    "{whether}? run_in? {flag} mode {on_owner}?",
    "{whether}? {flag} in_process|in_operation",
    "{whether}? {flag} {task}",  # Force deletion
    "{whether} {task} is|should_be {flag}",  # Whether the search is case sensitive
    "{whether}? make {owner} {flag}",
    "{whether}? {mark} {owner}? as {state} when_set_to_true|when_true|if_true?",  # Mark the task as done
    "{whether} {owner}? is|are|should_be {state}",  # Whether the repository is private
    "{whether} {parent} is|are|should_be {state}",
    "{whether}? enable|enable+|turn_on|enable_or_disable {switch} {on_owner}?",  # Enable CORS
    "{whether} {switch} is|are|should_be enabled {on_owner}?",
    "{whether}? {include} {results}? in_result+|in_search_result+|in_response?",
    "{verb} {results}? across|in|from {everywhere}",  # List pods across all namespaces
)

FILTERS = (
    "{filter} {results}? by|on|for|based_on specific|their? {results}? {name}",  # Filter cards by status
    "{filter} {results}? to specific|single|one {name}",
    "{only} {results} with|matching {name}",  # Only return cards with this status
    "by? {results}? {name} {filter} {results}?",  # Status filter, also in the order of Chinese
    "{name} {in_results}",  # Tags to exclude from the results
    "{name} of {results} {to_list}",
    "{results}? {name} to|for {filter} {results}? by|on?",
    "{name} of {results} to {filter} by?",
    "{name} {to_match}",  # The value to match against, on `filter.value`
)

GENERATORS = (
    "{name} parameter|argument|parameter_value",
    "{name} {value}",
    "value for {name} parameter",
    "parameter|argument {code_name}",
    "{owner}? {name} to_process|to_be_processed|to_use|to_be_used|for_processing",
    "to_process {name}",
    "{name} parameter? of_type {type}",
    "no_description for|of {name}",
    "{name} struct_for|model {name}",  # Pet struct for Pet
    "{class_word} {class_word}? for|of|to {tool} tool|operation|function?",  # Input schema for get_user
)

ALL = (*GRAMMAR, *PLACES, *FLAGS, *FILTERS, *GENERATORS)

_LIMIT = (
    "maximum|limit|limit+? number_of {listed} {to_return}? {paging}?",
    "how_many {listed} {to_return}?",
    "return {listed}? maximum? quantity limit?",  # The same, in the order of Chinese
    "maximum {listed} {to_return}?",
    "pagination|result? {name} {paging}?",
)
_PAGE_SIZE = (
    "maximum? number_of? {listed} {to_return}? per_page {paging}?",
    "how_many {listed} {to_return}? per_page",
    "pagination? {name} {paging}?",
)
_OFFSET = (
    "number_of|how_many? {listed} to_skip before_returning_result+? {paging}?",
    "pagination|result? {name} {paging}?",
    "{name} for {listed}",
)
_PAGE = (
    "pagination? page number? {to_return}? {paging}?",
    "page number? of {listed} {to_return}?",
)


def _next_page(noun: str) -> tuple[str, ...]:
    named = f"pagination|page? {noun}"
    next_page = f"{named} for|for_fetching|for_retrieving|to_get|to_fetch|to_retrieve next_page"
    return f"{named} {{paging}}?", next_page, f"{next_page} of {{listed}}"


def _arranged_by(verbs: str) -> tuple[str, ...]:
    return (
        f"field|dimension to {verbs} returned? {{results}}? by",
        f"field|dimension by_which_to {verbs} returned? {{results}}?",
        f"{verbs} {{results}}? by field|property value+?",
    )


SIZES = (_LIMIT, _PAGE_SIZE)
USUAL_MEANINGS = {
    **dict.fromkeys(("limit", "maximumresult+", "maximumitem+", "numberresult+"), _LIMIT),
    **dict.fromkeys(("perpage", "pagesize"), _PAGE_SIZE),
    **dict.fromkeys(("offset", "skip"), _OFFSET),
    **dict.fromkeys(("page", "pagenumber"), _PAGE),
    **dict.fromkeys(("action", "operation"), ("{name} to_perform",)),
    **dict.fromkeys(("cursor", "nextcursor"), _next_page("cursor")),
    **dict.fromkeys(("pagetoken", "nexttoken", "nextpagetoken", "nextpaginationtoken"), _next_page("token")),
    "dryrun": (
        "{whether}? perform|do? a? {name} {verb}? without_applying|without_making any? change+",
        "{whether}? perform|do a? {name}",
    ),
}
"""What some names mean in any tool. The keys are in normal form, with no spaces."""

WHEN_READING = USUAL_MEANINGS | {
    **dict.fromkeys(
        ("query", "keyword", "keyword+", "term"),
        (
            "search {name} string?",
            "search keyword",
            "search {name} for|for_finding|to_find|to_query {results}",
            "{name} to_search_for",
        ),
    ),
    **dict.fromkeys(("count", "number"), _LIMIT),
    **dict.fromkeys(("sortby", "orderby", "sortfield"), _arranged_by("sort|order")),
    "groupby": _arranged_by("group|aggregate"),
    "direction": ("sort direction", "direction of sort"),
    "order": ("sort order",),
    "q": ("search query",),
    "format": ("output format",),
    "sort": ("what to_sort {listed}? by", "sort order", "sort order of|for {listed}"),
}
"""The same, in a tool that only reads."""

FIXED_WORDS = {
    "list_of": ("list of", "array of"),
    "list": ("list", "array"),
    "mark": ("mark", "mark+", "set"),
    "only": ("only return", "only show", "only include", "only list"),
    "to_list": ("to return", "to retrieve", "to fetch", "to list"),
    "in_results": ("from result+", "in result+"),
    "to_match": ("to match", "to match against", "to compare against"),
    "results": ("item", "response", "search result", "list"),
    "center": ("of center", "of center point"),
    "to_update": ("to update", "to modify"),
    "id_of": ("of", "for", "that identify+", "that uniquely identify+"),
    "new": ("new", "updated"),
    "filter": ("filter", "filter+", "filtering"),
    "containing": ("containing", "that contain+", "that will contain"),
    "added_to": ("will be added", "will belong"),
    "owning": ("that own+",),
    "is_there": ("is", "is located", "are located", "belong+"),
    "about": tuple(
        f"{noun} {link}" for noun in ("information", "detail+") for link in ("about", "for", "on")
    ),
    "active": ("to", "you want to"),
    "passive": ("to be", "being", "that will be"),
}
"""What some slots hold, where the schema or the tool allows them."""
