-- One row. An era lasts until a restore, and a generation for as long as the same managers keep the log.
CREATE TABLE cluster (
    era INTEGER NOT NULL,
    unconfirmed INTEGER NOT NULL,
    generation INTEGER NOT NULL
) STRICT;

INSERT INTO cluster VALUES (0, 0, 0);

-- Addresses are separated by spaces.
CREATE TABLE managers (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    addresses TEXT NOT NULL,
    votes INTEGER NOT NULL
) STRICT;

-- Each time that a manager began to lead, and the last entry before that. The ID is random.
CREATE TABLE terms (
    epoch INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    generation INTEGER NOT NULL,
    position INTEGER NOT NULL
) STRICT;

-- The calls that have lately made a change, and that must not make it again.
CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    made INTEGER NOT NULL
) STRICT;
