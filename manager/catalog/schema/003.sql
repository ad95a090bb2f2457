-- The plan that runs a failed job's failed task again.
CREATE TABLE replays (
    job INTEGER PRIMARY KEY REFERENCES jobs,
    plan BLOB NOT NULL
) STRICT;
