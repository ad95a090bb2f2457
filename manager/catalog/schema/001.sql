-- Times are Unix milliseconds, and 0 is none.

CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    created INTEGER NOT NULL,
    expires INTEGER NOT NULL,
    revoked INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE nodes (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    rack TEXT NOT NULL,
    address TEXT NOT NULL,
    platform TEXT NOT NULL,
    cores REAL NOT NULL,
    memory INTEGER NOT NULL,
    stores INTEGER NOT NULL,
    mode TEXT NOT NULL
) STRICT;

-- An ended intent is kept: it is the decision on which its stray pieces are deleted.
CREATE TABLE intents (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    policy TEXT NOT NULL,
    expires INTEGER NOT NULL,
    ended INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;

CREATE INDEX open_intents ON intents (expires) WHERE NOT ended;

-- Files and folders. Those that were removed together have the same trash number.
CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    trash INTEGER NOT NULL DEFAULT 0,
    path TEXT NOT NULL,
    parent TEXT NOT NULL,
    folder INTEGER NOT NULL,
    owner TEXT NOT NULL,
    shared INTEGER NOT NULL,
    policy TEXT NOT NULL,
    size INTEGER NOT NULL,
    digest TEXT NOT NULL,
    head BLOB NOT NULL,
    modified INTEGER NOT NULL,
    expires INTEGER NOT NULL,
    UNIQUE (trash, path)
) STRICT;

CREATE INDEX entries_by_parent ON entries (parent, path) WHERE trash = 0;

CREATE INDEX expiring_entries ON entries (expires) WHERE expires > 0;

INSERT INTO entries (path, parent, folder, owner, shared, policy, size, digest, head, modified, expires)
VALUES ('/', '', 1, '', 1, 'default', 0, '', x'', 0, 0);

CREATE TABLE stripes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    file INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
    start INTEGER NOT NULL,
    size INTEGER NOT NULL,
    data INTEGER NOT NULL,
    parity INTEGER NOT NULL,
    checksums BLOB NOT NULL,
    UNIQUE (file, start)
) STRICT;

CREATE TABLE pieces (
    stripe INTEGER NOT NULL REFERENCES stripes ON DELETE CASCADE,
    node TEXT NOT NULL REFERENCES nodes,
    id TEXT NOT NULL,
    block INTEGER NOT NULL,
    size INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT 'ok',
    PRIMARY KEY (stripe, node),
    UNIQUE (node, id)
) STRICT, WITHOUT ROWID;

CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    owner TEXT NOT NULL,
    state TEXT NOT NULL,
    submitted INTEGER NOT NULL,
    ended INTEGER NOT NULL DEFAULT 0,
    output TEXT NOT NULL,
    summary BLOB NOT NULL DEFAULT x'',
    UNIQUE (owner, key)
) STRICT;

-- What is kept only while a job runs: its request, and then its plan too.
CREATE TABLE work (
    job INTEGER PRIMARY KEY REFERENCES jobs,
    request BLOB NOT NULL,
    plan BLOB NOT NULL DEFAULT x''
) STRICT;

CREATE TABLE pins (
    job INTEGER NOT NULL REFERENCES work ON DELETE CASCADE,
    file INTEGER NOT NULL REFERENCES entries,
    PRIMARY KEY (job, file)
) STRICT, WITHOUT ROWID;

CREATE INDEX pins_by_file ON pins (file);

CREATE TABLE records (
    id INTEGER PRIMARY KEY,
    job INTEGER NOT NULL REFERENCES work ON DELETE CASCADE,
    record BLOB NOT NULL
) STRICT;

CREATE INDEX records_by_job ON records (job);

CREATE TABLE attempts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job INTEGER NOT NULL REFERENCES jobs,
    task TEXT NOT NULL,
    node TEXT NOT NULL,
    outcome TEXT NOT NULL,
    local INTEGER NOT NULL,
    started INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    cause TEXT NOT NULL,
    stderr TEXT NOT NULL
) STRICT;

CREATE INDEX attempts_by_job ON attempts (job);
