"""English word lists. Words are in lower case and in the singular."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _phrases(text: str) -> frozenset[str]:
    return frozenset(phrase.strip() for phrase in text.strip().replace("\n", "|").split("|"))


# Spelling

IRREGULAR = {
    "ids": "id",
    "urls": "url",
    "uris": "uri",
    "apis": "api",
    "skus": "sku",
    "indices": "index",
    "children": "child",
    "people": "person",
    "shelves": "shelf",
    "statuses": "status",
    "aliases": "alias",
    "written": "write",
    "sent": "send",
}

ABBREVIATIONS = {
    short: group.split()[0]
    for group in _phrases("""
        id identifier|repository repo|organization org organisation|description desc|message msg|number num
        maximum max|minimum min|configuration config cfg|directory dir|database db|environment env
        application app|document doc|address addr|image img|latitude lat|longitude lng lon|language lang
        quantity qty|amount amt|password passwd|command cmd|source src|destination dst dest|index idx
        timezone tz|package pkg|attribute attr|information info|transaction txn|length len|expression expr
        function func|certificate cert|account acct|department dept|previous prev|color colour
        postgresql postgres|parameter param|argument arg
    """)
    for short in group.split()[1:]
}
"""Only those with one reading. What `ts` or `pos` stands for is a fact."""

# Grammar

ARTICLES = _words("a an the this specified")
"""Words that say nothing before a noun."""

PREPOSITIONS = _words("of for to in on at by with from into as and or")

NEGATIONS = _words("no not non nor never without except unless")

OPPOSITES = NEGATIONS | _words("skip disable exclude ignore hide omit")
"""Words that turn a meaning round."""

ONLY_ENGLISH = _words("the this that is are of to for and with from by or")
"""Words that show a line to be English prose, and not another language or a command."""

NOT_DUTCH = ONLY_ENGLISH - {"of", "is"} | _words("""
    a an number array string get gets list lists create creates delete deletes search searches
""")
"""Common words in English tool descriptions that are not also Dutch."""

STOP_WORDS = (
    ARTICLES - {"specified"}
    | PREPOSITIONS - {"with"}
    | _words("""
        about after again also am any are be been before being but can could did do does had has have he her
        here him his how i if is it its just let like may need no one our please s she should so some t than
        that their them then there these they those tool tools up us use using via want was we were what
        when where whether which while who will with would you your
    """)
)
"""Words that tell no tool from another in a search. Many are facts in a description, such as "no"."""

BOILERPLATE_WORDS = _words("""
    a an the this that which it of to in on for from by with as and or if when is are be will required
    optional default defaults value values parameter parameters param arguments args response responses
    error success successful content type application json bad request not found unauthorized forbidden
    internal server
""")
"""Words of grammar, and those of a docstring's headings or a list of HTTP statuses."""

# What generators write

PLACEHOLDERS = _phrases("""
    no description|no description provided|no description available|no description given|description here
    description goes here|add description|missing description|undocumented|not documented
    lorem ipsum|_description_|(no description)|todo: add description|todo: describe|an enumeration
    auto-generated parameter|auto-generated description|parameter|the parameter|parameter value
    暂无描述|暂无说明|无描述|无说明|没有描述|暂无|待补充|暫無描述|無描述|暫無說明|参数
    説明なし|説明はありません|설명 없음
""")
"""Whole descriptions, in any case."""

MARKERS = _words("TODO TBD FIXME N/A None PLACEHOLDER placeholder")
"""Whole descriptions in just this case. In another, they may be a value to pass."""

TEMPLATE_WORDS = _words("""
    process processed processing handle use used parameter argument property field input value option
    attribute variable tool function api operation request call enter provide supply specify pass set please
    description named called is be for of to
""")
"""A template of only these words says nothing, once the list has shown that a generator wrote it."""

CLASS_WORDS = _words("""
    input output request response result parameter argument option schema model dto payload body data type
    enum object item dict tool
""")
"""What programmers add to a name to make the name of a class."""

REPLY_WORDS = _words("""
    response result operation api tool call function dict dictionary str any object containing with of from
    type description
""")
"""A `Returns` section of only these words is true of any tool."""

STATUSES = _phrases("""
    200 ok|200 success|200 successful response|200 successful operation|201 created|201 successful response
    204 no content|204 successful response|400 bad request|401 unauthorized|403 forbidden|404 not found
    405 method not allowed|422 validation error|422 unprocessable entity|500 internal server error
    502 bad gateway|503 service unavailable
""")
"""Those that any API may give, under their standard names. A conflict or a rate limit is a fact."""

# Types

TYPES = {
    "string": _words("string str"),
    "integer": _words("integer int"),
    "number": _words("number float"),
    "boolean": _words("boolean bool"),
    "array": _words("array list sequence"),
    "object": _words("object dict dictionary mapping"),
}

# Verbs in the names of tools

VERBS = {
    "read": _words("get fetch retrieve read show view describe lookup"),
    "list": _words("list search find query browse"),
    "create": _words("create add insert generate make take"),
    "update": _words("update modify edit patch set change save"),
    "delete": _words("delete remove"),
    "submit": _words("send post publish type write append run execute exec"),
    "move": _words("""
        move copy merge transfer convert translate rename sync compare import export link swap migrate clone
        fork forward replace duplicate upload download assign share restore pay charge refund bill lend
        backup snapshot mirror replicate
        borrow trade exchange buy sell divide subtract join route redirect
    """),
    "other": _words("""
        activate analyze approve archive cancel check close complete deactivate deploy disable enable end
        inspect launch lock open overwrite pause print purge reboot rebuild reject reload reopen restart
        resume revoke start stop unarchive unlock validate verify
    """),
}
"""By kind. A verb that moves something has two ends, and a parameter may be either."""

STOPPING_VERBS = _words("deactivate stop pause suspend cancel reset clear revoke lock block mute ban")

ALSO_NOUNS = _words("""
    list view query post type run set patch check lock archive search end start link route bill charge
    refund trade share transfer export import
""")

LIST_VERBS = {
    word: group.split()[0]
    for group in _phrases("exclude excluded exclusion|include included|ignore ignored|add|remove")
    for word in group.split()
}
"""Those in the names of parameters, as in `excluded_tags`, each with its plain form."""

# Nouns in the names of parameters

IDS = _words("id uuid guid gid sid iid uid arn hash")
REFERENCES = IDS | _words("name key number slug path url")
"""Ways to say which thing is meant."""

GENERIC_NAMES = REFERENCES | _words("type kind value data input item target status state")
"""Names that may stand for something else in each tool."""

ATTRIBUTES = _words("""
    name title description summary color status state type content text body priority icon label tag note
    category option setting
""")
"""What a thing has one of, so that "a title for the page" can only be the page's own."""

ENDS = _words("source target destination from to origin input output")

MAY_BE_OPTIONAL = _words("""
    attendee invitee participant guest reviewer approver signer dependency package module extra feature field
    argument parameter question step task course skill item holiday component plugin prerequisite benefit
    claim
""")
"""What comes in a required and an optional kind."""

AMOUNTS = _words("""
    quantity amount balance count stock credit point score total budget duration weight content text body note
    comment tag label
""")
"""What an update may add to, so that "new" is a fact even where the schema has a string."""

LAYOUT_NAMES = _words("""
    field column property attribute key metric dimension format language locale currency timezone unit
    sort select include expand path size depth resolution encoding mode view output token
""")
"""What may shape the results of a query and not narrow them, so that "filter by" is a fact."""

CREDENTIALS = _words("password token secret key version revision etag sha hash")
"""What an update may want the present value of, so that "new" is a fact."""

ANY_THING = ("resource", "object", "entity")
"""What an API calls any of its things: "the ID of the order resource"."""

CONTAINERS = _words("""
    project repository workspace organization team space environment board list folder directory channel
    room store site database table index collection bucket namespace cluster document spreadsheet sheet tab
    page calendar slide track pipeline datasource
""")
"""What things are kept in."""

KNOWN_BY_NAME = _words("""
    branch database collection table index schema namespace bucket column repository domain tag package
""")
"""What has nothing but a name to be known by."""

THINGS = CONTAINERS | KNOWN_BY_NAME | _words("username region context")
"""What a product has, and a parameter names without an "ID" or "name"."""

LOGIN_PARTS = _words("host port user username password")

COPIES = _words("backup replica snapshot archive copy clone mirror export dump fork shortcut alias")
"""What is made from another of its kind, so that a parameter may be about either."""

PAYLOADS = _words("text content message query command script sql")
"""What is sent or run."""

WRAPPERS = _words("body data input item parameter argument path payload query request")
"""Names under which generators gather a tool's parameters."""

LONG_NAMES = {
    "email": ("email address",),
    "phone": ("phone number",),
    "port": ("port number", "connection port", "connection port number"),
    "ip": ("ip address",),
    "text": ("text content",),
    "content": ("text content",),
    "body": ("body text", "body content"),
    "title": ("display title",),
    "label": ("display label", "human readable label"),
    "sid": ("sid id", "id"),
    "uri": ("url",),
    "iteration": ("current iteration",),
    "difficulty": ("difficulty level",),
    "confidence": ("confidence level",),
    "gid": ("id",),
    "uuid": ("uuid id",),
    "x": ("x coordinate",),
    "y": ("y coordinate",),
    "latitude": ("latitude coordinate", "latitude of location"),
    "longitude": ("longitude coordinate", "longitude of location"),
    "host": ("host name",),
    "ticker": ("ticker symbol",),
    "message+": ("conversation message+", "chat message+"),
    "role": ("role of message sender", "role of message author"),
    "priority": ("priority level",),
    "severity": ("severity level",),
}
"""What a name is short for."""

KINDS_OF_VALUE = {
    "prose": _words("""
        text title description message comment content body query prompt note keyword question
    """),
    "identifier": IDS | _words("key token slug hash symbol username owner"),
    "location": _words("url uri path file filename directory host domain email"),
    "place": _words("city country region address location"),
    "choice": _words("type kind mode format status state category color language locale sort"),
}
"""Names whose values have no unit. Those of different kinds have no format in common either."""

UNITS = _words("""
    nanosecond microsecond millisecond second minute hour day week month year ms sec percent percentage cent
    dollar euro usd eur gbp wei satoshi byte kb mb gb kib mib gib bit pixel px point pt emu millimeter
    centimeter meter metre kilometer mm cm km mile inch foot feet gram kilogram kg mg pound lb oz liter
    litre ml degree radian celsius fahrenheit kelvin watt volt hertz hz
""")

FACTS = (
    OPPOSITES
    | UNITS
    | _words("""
        required excluding only must false off disabled deprecated ignored old new current previous next
        original existing first last source target destination origin parent from sender recipient before
        after since until minimum maximum exact partial absolute relative per each all filter sort inclusive
        exclusive prefix suffix zero one two three four five ten hundred thousand million digit character unit
        utc iso epoch unix json yaml xml csv html markdown hex encoded separated comma regex glob format
        lowercase uppercase english secret sensitive encrypted pdf admin production staging sandbox nicht kein
        ohne nur nie veraltet pas sans jamais obsolète sin nunca obsoleto não sem senza не без
    """)
)
"""Units, formats, negations and roles. No rule needs this list to be whole: where other evidence would let a
repeated text go, one of these words keeps it."""
