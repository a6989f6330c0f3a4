"""The ledger's format. Its version is the number of migrations that it has had.

To change the format, add a migration. Never edit one that has been released.
"""

APPLICATION_ID = int.from_bytes(b"mcpT")

_FIRST = """
-- One row, counting the writes, so that a page can tell at no cost that nothing has changed.
CREATE TABLE state (writes INTEGER NOT NULL);
INSERT INTO state VALUES (0);

-- JSON, compressed with zlib, under the SHA-256 of the JSON.
CREATE TABLE texts (digest TEXT PRIMARY KEY, body BLOB NOT NULL);

-- Each distinct page of tools, and what became of it.
CREATE TABLE lists (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest TEXT NOT NULL UNIQUE,
    original TEXT NOT NULL,  -- This and the next three name texts.
    served TEXT NOT NULL,
    stripped TEXT NOT NULL,  -- What `strip` mode serves.
    report TEXT NOT NULL,    -- The settings, each change with its rule, tool and bytes, and the failures.
    tools_before INTEGER NOT NULL,
    tools_after INTEGER NOT NULL,
    tokens_before INTEGER,   -- NULL until they are first shown.
    tokens_after INTEGER,
    tokens_stripped INTEGER
);

CREATE TABLE sessions (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    upstream TEXT NOT NULL,
    transport TEXT NOT NULL,
    client TEXT NOT NULL,
    client_version TEXT NOT NULL,
    revision TEXT NOT NULL,
    started REAL NOT NULL,
    last_seen REAL NOT NULL,
    calls INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    listed REAL,                       -- This and the next three are of its latest list.
    mode TEXT NOT NULL DEFAULT '',
    level TEXT NOT NULL DEFAULT '',
    pages TEXT NOT NULL DEFAULT '',    -- Ids in `lists`, with spaces between.
    lists INTEGER NOT NULL DEFAULT 0,  -- This and the rest are sums over its fetches.
    bytes_before INTEGER NOT NULL DEFAULT 0,
    bytes_after INTEGER NOT NULL DEFAULT 0,
    bytes_saved INTEGER NOT NULL DEFAULT 0,
    bytes_would_save INTEGER NOT NULL DEFAULT 0,
    bytes_hidden INTEGER NOT NULL DEFAULT 0,
    bytes_described INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX sessions_by_start ON sessions (started, upstream, client);
-- Holds all that the overview adds up, so that it never reads the table.
CREATE INDEX sessions_by_upstream ON sessions (
    upstream, listed, last_seen, calls, failures, lists, bytes_before, bytes_after,
    bytes_saved, bytes_would_save, bytes_hidden, bytes_described
);

-- Each tools/list reply.
CREATE TABLE fetches (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    list INTEGER NOT NULL REFERENCES lists,
    at REAL NOT NULL,
    first_page INTEGER NOT NULL,
    bytes_before INTEGER NOT NULL,
    bytes_after INTEGER NOT NULL,
    bytes_saved INTEGER NOT NULL,
    bytes_would_save INTEGER NOT NULL
);
CREATE INDEX fetches_by_session ON fetches (session);
CREATE INDEX fetches_by_list ON fetches (list);
CREATE INDEX fetches_by_time ON fetches (at, bytes_saved, bytes_would_save);

CREATE TABLE calls (
    upstream TEXT NOT NULL,
    tool TEXT NOT NULL,
    count INTEGER NOT NULL,
    last_called REAL NOT NULL,
    PRIMARY KEY (upstream, tool)
) WITHOUT ROWID;
"""

_SECOND = """
-- A text's tokens as one kind of client hands it to its model, once they have been shown.
-- This takes the place of the three columns in `lists`, which SQLite before 3.35 can't drop.
CREATE TABLE tokens (
    text TEXT NOT NULL REFERENCES texts ON DELETE CASCADE,
    view TEXT NOT NULL,
    tokens INTEGER NOT NULL,
    bytes INTEGER NOT NULL,  -- Of what was counted.
    PRIMARY KEY (text, view)
) WITHOUT ROWID;

-- The config file of the process that served it, and that process's --mode and --level as JSON.
ALTER TABLE sessions ADD COLUMN config TEXT NOT NULL DEFAULT '';
ALTER TABLE sessions ADD COLUMN flags TEXT NOT NULL DEFAULT '{}';
ALTER TABLE sessions ADD COLUMN unnamed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN caller TEXT NOT NULL DEFAULT '';
ALTER TABLE sessions ADD COLUMN on_demand INTEGER NOT NULL DEFAULT 0;
-- For a `wrap`: when its process was last known to run, and whether it has ended since.
ALTER TABLE sessions ADD COLUMN alive REAL NOT NULL DEFAULT 0;
ALTER TABLE sessions ADD COLUMN ended INTEGER NOT NULL DEFAULT 0;
UPDATE sessions SET alive = last_seen, ended = 1 WHERE transport = 'stdio';
CREATE INDEX sessions_by_client ON sessions (client, upstream, listed);

-- The calls that mcp-trim answered itself, by kind.
CREATE TABLE replies (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    kind TEXT NOT NULL,
    count INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    PRIMARY KEY (session, kind)
) WITHOUT ROWID;

-- How each server did when it was last tried.
CREATE TABLE states (
    upstream TEXT NOT NULL,
    client TEXT NOT NULL,   -- Each client runs its own copy of a wrapped server. Empty for one of `serve`'s.
    problem TEXT NOT NULL,  -- Empty if it answered.
    since REAL NOT NULL,    -- When it began to answer, or to fail.
    checked REAL NOT NULL,
    PRIMARY KEY (upstream, client)
) WITHOUT ROWID;

-- Each config file's `retention_days`.
CREATE TABLE retention (
    config TEXT PRIMARY KEY,
    days INTEGER NOT NULL,
    read REAL NOT NULL,
    lapses REAL NOT NULL
);
-- Sessions past the default age were kept on purpose. Their config has a week in which to say so again.
INSERT INTO retention
    SELECT 'an earlier mcp-trim', CAST((now - oldest) / 86400 AS INTEGER) + 8, now, now + 7 * 86400
    FROM (SELECT min(last_seen) AS oldest, CAST(strftime('%s', 'now') AS REAL) AS now FROM sessions)
    WHERE oldest < now - 91 * 86400;

-- What `annotate` hid is saved, and not only would be.
UPDATE sessions SET (bytes_saved, bytes_would_save) = (
    SELECT sessions.bytes_saved + sum(gone), sessions.bytes_would_save - sum(gone)
    FROM (SELECT session, bytes_before - bytes_after AS gone FROM fetches WHERE bytes_saved = 0)
    WHERE session = number AND gone > 0
) WHERE number IN (SELECT session FROM fetches WHERE bytes_saved = 0 AND bytes_after < bytes_before);
UPDATE fetches SET bytes_saved = bytes_before - bytes_after,
    bytes_would_save = bytes_would_save - (bytes_before - bytes_after)
    WHERE bytes_saved = 0 AND bytes_after < bytes_before;
"""

_THIRD = """
-- Whether the settings of its latest list said that the client's own tool search is off.
ALTER TABLE sessions ADD COLUMN whole_lists INTEGER NOT NULL DEFAULT 0;
CREATE INDEX sessions_not_ended ON sessions (client, upstream, alive) WHERE transport = 'stdio' AND NOT ended;
CREATE INDEX sessions_in_order ON sessions (client, upstream);
-- Whether it is known to have had no `nextCursor`.
ALTER TABLE fetches ADD COLUMN last_page INTEGER NOT NULL DEFAULT 0;

-- In both tables the key comes first, or SQLite 3.40's integrity check reports NULLs that aren't there.
-- Calls are now counted for each client. The older ones have '' there, and count for every client.
ALTER TABLE calls RENAME TO old_calls;
CREATE TABLE calls (
    upstream TEXT NOT NULL, tool TEXT NOT NULL, client TEXT NOT NULL,
    count INTEGER NOT NULL, last_called REAL NOT NULL, PRIMARY KEY (upstream, tool, client)
) WITHOUT ROWID;
INSERT INTO calls SELECT upstream, tool, '', count, last_called FROM old_calls;
DROP TABLE old_calls;

-- Every client now has its own states, one for each `records.HealthCheck`.
ALTER TABLE states RENAME TO old_states;
CREATE TABLE states (
    upstream TEXT NOT NULL, client TEXT NOT NULL, kind TEXT NOT NULL,
    problem TEXT NOT NULL, since REAL NOT NULL, checked REAL NOT NULL, PRIMARY KEY (upstream, client, kind)
) WITHOUT ROWID;
INSERT OR REPLACE INTO states
    SELECT upstream, coalesce(nullif(client, ''), 'unknown'), 'connection', problem, since, checked
    FROM old_states ORDER BY checked;
DROP TABLE old_states;
"""

MIGRATIONS = [_FIRST, _SECOND, _THIRD]
"""SQL scripts. A statement ends with a semicolon at the end of a line."""
