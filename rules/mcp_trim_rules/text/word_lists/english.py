"""English word lists. They are stemmed before use, so one form of each word is enough."""

IRREGULAR = {
    "ids": "id",
    "urls": "url",
    "uris": "uri",
    "apis": "api",
    "indices": "index",
    "children": "child",
    "people": "person",
    "statuses": "status",
    "aliases": "alias",
    "written": "write",
    "sent": "send",
}

NOT_THEIR_VERB = """
    activity association authority authorization execution indication listing location performance recording
    representation setting severity specification
"""
"""Nouns that the stemmer would join to a word with another meaning."""

ENDINGS = ("er", "or", "ive", "al", "able", "ly", "ic")
"""The same goes for any word that it strips of one of these: a provider is not "provided"."""

PLACEHOLDERS = """
    no description|no description provided|no description available|no description given|description
    description here|description goes here|add description|missing description|undocumented|not documented
    todo|tbd|fixme|n/a|none|null|undefined|placeholder|lorem ipsum|_description_
    (no description)|todo: add description|todo: describe|auto-generated parameter|auto-generated description
    value|the value|parameter|the parameter|parameter value|param|argument
    暂无描述|暂无说明|无描述|无说明|没有描述|暂无|无|待补充|暫無描述|無描述|暫無說明|参数
    説明なし|説明はありません|설명 없음
"""
"""Whole descriptions, one from the next set apart by a bar or a new line."""

VALUES = ("none", "null", "todo")
"""Placeholders that, in lower case, may as well be a value to pass."""

EMPTY = """
    the a an this these that those its their is are be being been will it you we want wish should parameter
    parameters param params argument arguments arg args value values given specified specify specifies
    specific particular provided desired identifies identifying represents representing indicates determines
    associated corresponding respective le la les el los las der die das paramètre parámetro parametro
"""
"""Words that say nothing wherever they stand. Only these very forms count."""

LINKS = """
    of for to in on at by with from into within about as which whose where what against during de du des del
"""
"""Words that end a noun phrase. Some of them can state a direction; see `DIRECTIONS`."""

IDLE_PHRASES = (
    r"to (?:be )?(?:process(?:ed)?|handled?|used?|pass(?:ed)?|provided?|supply|supplied)\b",
    r"(?:for processing|in question|would like|used(?= (?:for|to|in|by)\b))",
    r"(?:globally )?unique(?<!\ba unique)(?:ly)?"
    r"(?= (?:numeric |string )?(?:[a-z]{0,2}id|identifi)[a-z]{0,4}\b)",
    r"(?:path|query|header|body|form|input)(?= param)",
    r"^(?:the )?input(?= (?:value|for)\b)",
    r"^(?:field|property|option|input)(?=:| ['\"`])",
    r"^(?:(?:please )?(?:enter|provide|supply)|no description (?:for|of))(?= )",
    r"of type(?= (?:string|integer|number|boolean|array|object)\b)",
    r"for (?:the|this) tool\b",
    r"['’]s\b",
)
"""Patterns for words that say nothing only here: "to process", but not "Process ID"."""

FLAG_OPENINGS = (
    "(?:indicates |specifies |determines |controls |flag (?:for|indicating) )?whether(?: to)?",
    "(?:indicates|specifies|determines) if",
    "(?:if|when) (?:set to )?true",
    "(?:set to )?true (?:to|if)",
    "flag to",
    "if(?= )",
)
"""Patterns for the ways to begin the description of a boolean."""

NOT_UNITS = "the|this|its|which|results?|response"
"""After "in" or "as", any other word is taken for a unit or a format."""

VAGUE = """
    belong own contain have has located hold apply perform operate use information info detail data resource
    object entity
"""
"""The obvious ties between the things of a tool, and what any of them can be called."""

PLAIN = "operation action set item entry record result response request"
"""Like `VAGUE`, except beside a bare `id` or `name`, where they may say whose it is."""

ASPECTS = "information info details tool"
"""Words that can end a tool's name after the thing that it acts on."""

UNSPOKEN = "id gid sid uid name path filter item is has include enable use num number count"
"""Words of a parameter's name that a description may leave out and still be about the same thing."""

GUARDED = """
    not no non never without except excluding exclude only unless instead but or and nor false off disable
    all any each every per both either other another same different also more less than least most
    old new current previous next original existing former latest first last initial final
    source target destination origin parent child root base head start end before after since until
    min max minimum maximum limit total default deprecated legacy ignored must exact exactly partial full
    absolute relative local remote public private internal external
    ascending descending inclusive exclusive prefix suffix pattern regex glob wildcard
    millisecond second minute hour day week month year ms sec percent percentage cent dollar usd
    byte kb mb gb bit pixel px meter metre km mile inch degree radian
    utc iso epoch unix json yaml xml csv html markdown css xpath sql hex base64 encoded separated
    comma zero one two three multiple single permanently recursively unique if when input output your
    id name uuid guid slug username
"""
"""Words that state a fact. Only the parameter's own name can make one of them redundant."""

UNITS = "character char word line row column token page point frame step block credit unit time request"
"""Guarded in the description of a number."""

ROLES = "include return show get retrieve fetch search filter display sort group"
SELECTIONS = "column field property attribute"
"""One of `ROLES` tells what a boolean or one of these is for: "Include archived", "Columns to sort"."""

KINDS = "id name key code number slug url uri path uuid guid gid sid iid uid arn hash email handle ref token"
"""Ways of referring to a thing. Which of them a parameter takes is a fact."""

GENERIC_NAMES = "type kind value data input item object target status state"
"""With `KINDS`, names that don't say what they are a name of."""

KNOWN_BY_NAME = "branch database collection table index tag schema namespace bucket column repository domain"
"""Things that have nothing but a name to be known by."""

EXACTING = "amount price cost fee quantity language timezone currency encoding"
"""What one of these is of is a fact ("Price of an item"), unless the tool's name says it."""

DIRECTIONS = "from into to"
ONE_WAY = {
    "from": "get fetch retrieve read load list query delete remove",
    "into to": "add append attach insert post write apply navigate switch",
}
"""Verbs after which a direction goes without saying. One can pay, restore or upload both to and from."""

MOVES = """
    move copy merge transfer convert translate parse rename sync compare diff import export link route swap
    migrate clone fork forward replace rebase direction distance bridge redirect duplicate
"""
"""Tools for which `DIRECTIONS` tell one end from the other."""

NEGATIONS = "no not non disable skip without exclude ignore hide"

TYPES = {
    "string": "string str",
    "integer": "integer int number numeric",
    "number": "number float numeric double",
    "boolean": "boolean bool flag whether enable toggle",
    "array": "array list",
    "object": "object dict dictionary",
}

SYNONYMS = """
    id identifier|repo repository|org organization organisation|desc description|msg message|num number nr
    max maximum|min minimum|config configuration cfg conf|dir directory folder|db database|env environment
    app application|doc document|auth authentication|addr address|img image
    lat latitude|lng lon longitude|lang language|qty quantity|amt amount|pwd passwd password|cmd command
    src source|dst dest destination|idx index|tz timezone|ts timestamp|pkg package|ns namespace|col column
    attr attribute|prop property|ref reference|spec specification|info information|stats statistics
    tx txn transaction|ver version|len length|pos position|expr expression|func fn function
    cert certificate|acct account|dept department|opt option|sig signature|prev previous|asc ascending
    color colour|url uri|q query|sort order|type kind|host hostname|tel phone
"""
"""Groups of words that stand for one another."""

VERBS = {
    "read": "get fetch retrieve read return obtain show view display load look up lookup describe query",
    "list": "list search find query filter get fetch retrieve return show look up",
    "create": "create add make new generate insert post include attach",
    "update": "update modify edit change set patch",
    "delete": "delete remove",
    "run": "run execute exec invoke call",
}
"""What a tool of each kind may be said to do."""

KINDS_OF_TOOL = {
    "read": "get fetch retrieve read show view describe",
    "list": "list search find",
    "create": "create add insert",
    "update": "update modify edit patch set change",
    "delete": "delete remove",
    "run": "run execute exec",
}
"""The words of a tool's name that tell its kind."""

IMPLIED = {
    "limit": "maximum number quantity results items return",
    "count": "number",
    "total": "number",
    "max": "number",
    "min": "number",
    "offset": "number skip pagination",
    "skip": "number pagination",
    "page": "number pagination",
    "cursor": "pagination next page",
    "port": "number connection",
    "query": "search text term",
    "keyword": "search",
    "term": "search",
    "sort": "results",
    "direction": "sort",
    "body": "text content",
    "content": "text body",
    "text": "content",
    "message": "text content",
    "comment": "text content",
    "description": "text",
    "title": "text display",
    "label": "display human readable",
    "format": "output",
    "phone": "number",
    "ip": "address",
    "sql": "query statement",
    "metadata": "additional",
    **dict.fromkeys(("x", "y", "z", "latitude", "longitude"), "coordinate"),
    **dict.fromkeys(("priority", "severity", "difficulty", "confidence", "zoom"), "level"),
    "email": "address",
    "username": "name",
    "uuid": "id",
    "sid": "id",
    "gid": "id",
    "uid": "id",
}
"""What a word of a parameter's name tells without saying."""

CLASS_WORDS = """
    input output request response result params parameters args arguments options schema model dto payload
    body data type enum object item dict tool
"""
"""What programmers add to a name to make the name of a class."""

STATUSES = """
    200 ok|200 success|200 successful response|200 successful operation|201 created|201 successful response
    204 no content|204 successful response|400 bad request|401 unauthorized|403 forbidden|404 not found
    405 method not allowed|409 conflict|422 validation error|422 unprocessable entity|429 too many requests
    500 internal server error|502 bad gateway|503 service unavailable
"""
"""HTTP statuses under the names that say no more than their numbers."""

STOP_WORDS = frozenset(
    """a about after again also am an and any are as at be been before being but by can could did do does for
    from had has have he her here him his how i if in into is it its just let like may need no of on one or
    our please s she should so some t than that the their them then there these they this those to tool
    tools up us use using via want was we were what when where whether which while who will with would you
    your""".split()
)
"""Words that tell no tool from another in a search. Many are facts in a description, such as "no"."""

GRAMMAR = """
    the a an this that which it of to in on for from by with as and or if when is are be will
    required optional default defaults value values parameter parameters param arguments args
"""
"""Words of grammar and of a docstring's frame, which don't count toward `MOST_WORDS`."""

MOST_WORDS = 6
"""A net under the word lists: prose with more distinct words than this that nothing else says is kept."""
