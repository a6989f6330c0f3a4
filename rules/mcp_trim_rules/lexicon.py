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
    # The stemmer would join these to words that mean something else.
    "news": "news",
    "informal": "informal",
    "relative": "relative",
    "optional": "optional",
    "required": "required",
    "organic": "organic",
    "processing": "processing",
    "user": "user",
    "useful": "useful",
    "identifying": "identifies",
    "identifies": "identifies",
    "identify": "identifies",
    "ascending": "ascending",
    "descending": "descending",
    "objective": "objective",
    "numeric": "numeric",
    "generic": "generic",
    "general": "general",
    "integration": "integration",
    "integrations": "integration",
    "settings": "setting",
    "setting": "setting",
    "willing": "willing",
}

PLACEHOLDERS = """
    no description|no description provided|no description available|no description given|description|desc
    description here|description goes here|add description|missing description|undocumented|not documented
    todo|tbd|fixme|n/a|none|null|undefined|placeholder|lorem ipsum|.|-|--|...|_description_
    暂无描述|暂无说明|无描述|无说明|没有描述|暂无|无|待补充|暫無描述|無描述|暫無說明|説明なし|説明はありません|설명 없음
"""
"""Whole descriptions, one from the next set apart by a bar or a new line."""

ARTICLES = "the a an this these that those its their your s le la les l el los las der die das"
LINKS = """of for to in on at by with from into within about as which whose where what against during
    de du des d del von"""
"""Words that end the first noun phrase. Some of them can state a direction; see `DIRECTIONS`."""

EMPTY = """
    is are be being been will it you we want wish would like should
    parameter param argument arg value input given specified specify specific particular provided provide
    desired use used using process handle pass unique uniquely globally identifies represent
    indicate determine define associated corresponding respective relevant question
"""
"""Words that say nothing wherever they stand."""

RELATIONS = "belong own contain containing have has located hold apply perform operate operation action set"
"""Words that tie one thing of a tool to another in the obvious way."""

NOUNS = "information info detail data resource object item entry record result response request entity"
"""What anything can be called. Empty unless one is the thing described, as in "User object"."""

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
    comma zero one two three multiple single permanently recursively
"""
"""Words that state a fact. Only the parameter's own name can make one of them redundant."""

UNITS = "character char word line row column token page point frame step block credit unit time"
"""Guarded in the description of a number."""

KINDS = "id name key code number slug url uri path uuid guid gid sid iid uid arn hash email handle ref token"
"""Ways of referring to a thing. Which of them a parameter takes is a fact."""

GENERIC_NAMES = "type kind value data input item object target status state"
"""With `KINDS`, names that don't say what they are a name of."""

KNOWN_BY_NAME = "branch database collection table index tag schema namespace bucket column repository"
"""Things that have nothing but a name to be known by."""

DIRECTIONS = "from into to"
MOVES = """move copy merge transfer convert translate rename sync compare diff import export link route
    swap migrate clone fork send forward replace rebase direction distance bridge redirect duplicate"""
"""Tools for which `DIRECTIONS` tell one end from the other."""

NEGATIONS = "no not non disable skip without exclude ignore hide"

TYPES = {
    "string": "string str",
    "integer": "integer int number numeric",
    "number": "number float numeric double",
    "boolean": "boolean bool flag whether if when true enable toggle",
    "array": "array list",
    "object": "object dict dictionary",
}

SYNONYMS = """
    id identifier|repo repository|org organization organisation|desc description|msg message|num number nr
    max maximum|min minimum|config configuration cfg conf|dir directory folder|db database|env environment
    app application|doc document|param parameter|arg argument|auth authentication|addr address|img image
    lat latitude|lng lon longitude|lang language|qty quantity|amt amount|pwd passwd password|cmd command
    src source|dst dest destination|idx index|tz timezone|ts timestamp|pkg package|ns namespace|col column
    attr attribute|prop property|ref reference|spec specification|info information|stats statistics
    tx txn transaction|val value|ver version|len length|pos position|expr expression|func fn function
    cert certificate|acct account|dept department|opt option|sig signature|prev previous|asc ascending
    color colour|url uri|q query|sort order|type kind|host hostname|tel phone
"""
"""Groups of words that stand for one another."""

VERBS = {
    "read": "get fetch retrieve read return obtain show view display load look up lookup describe query",
    "list": "list search find query filter get fetch retrieve return show look up",
    "create": "create add make new generate insert post",
    "update": "update modify edit change set patch",
    "delete": "delete remove",
    "run": "run execute exec invoke call",
}
"""What a tool of each kind may be said to do."""

KINDS_OF_TOOL = {
    "read": "get fetch retrieve read show view describe",
    "list": "list search find",
    "create": "create add insert",
    "update": "update modify edit patch set",
    "delete": "delete remove",
    "run": "run execute exec",
}
"""The words of a tool's name that tell its kind."""

IMPLIED = {
    "limit": "maximum number results items return",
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
    "name": "display human readable",
    "label": "display human readable",
    "format": "output",
    "phone": "number",
    "email": "address",
    "username": "name",
    "uuid": "id",
    "sid": "id",
    "gid": "id",
    "uid": "id",
}
"""What a word of a parameter's name tells without saying."""

CLASS_WORDS = """input output request response result params parameters args arguments options schema model
    dto payload body data type enum object item dict tool"""
"""What programmers add to a name to make the name of a class."""

PLACES = "path|query|header|body|form"
"""Where an HTTP API takes a parameter, which makes no difference to a caller over MCP."""
