-- A run's work is kept until it ends. On one machine, process is the scratch folder of
-- the command that a run or job belongs to.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    owner TEXT NOT NULL,
    state TEXT NOT NULL,
    submitted INTEGER NOT NULL,
    ended INTEGER NOT NULL DEFAULT 0,
    parameters TEXT NOT NULL,
    process TEXT NOT NULL,
    stopping INTEGER NOT NULL DEFAULT 0,
    cause TEXT NOT NULL DEFAULT '',
    failure BLOB NOT NULL DEFAULT x'',
    plan BLOB NOT NULL,
    UNIQUE (owner, key)
) STRICT;

CREATE INDEX runs_by_name ON runs (owner, name);

CREATE TABLE run_work (
    run INTEGER PRIMARY KEY REFERENCES runs,
    work BLOB NOT NULL
) STRICT;

CREATE TABLE run_pins (
    run INTEGER NOT NULL REFERENCES run_work ON DELETE CASCADE,
    file INTEGER NOT NULL REFERENCES entries,
    PRIMARY KEY (run, file)
) STRICT, WITHOUT ROWID;

CREATE INDEX run_pins_by_file ON run_pins (file);

-- A row is replaced when it changes, and so gets a higher serial.
CREATE TABLE activities (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    name TEXT NOT NULL,
    round INTEGER NOT NULL,
    operator TEXT NOT NULL,
    gives TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    started INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    streams_into TEXT NOT NULL,
    tuples INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    activations INTEGER NOT NULL,
    kept INTEGER NOT NULL,
    details BLOB NOT NULL,
    recipe BLOB NOT NULL,
    relation BLOB NOT NULL,
    UNIQUE (run, name, round)
) STRICT;

CREATE INDEX activities_by_run ON activities (run);

CREATE INDEX kept_relations ON activities (ended) WHERE relation != x'';

-- What an activity or an activation has made, by a digest of all that it depends on.
CREATE TABLE memos (
    owner TEXT NOT NULL,
    key TEXT NOT NULL,
    run INTEGER NOT NULL,
    used INTEGER NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (owner, key)
) STRICT;

CREATE INDEX memos_by_use ON memos (used);

ALTER TABLE jobs ADD COLUMN run INTEGER NOT NULL DEFAULT 0;

ALTER TABLE jobs ADD COLUMN activity TEXT NOT NULL DEFAULT '';

ALTER TABLE jobs ADD COLUMN round INTEGER NOT NULL DEFAULT 0;

ALTER TABLE jobs ADD COLUMN process TEXT NOT NULL DEFAULT '';

ALTER TABLE jobs ADD COLUMN tasks INTEGER NOT NULL DEFAULT 0;

ALTER TABLE jobs ADD COLUMN command TEXT NOT NULL DEFAULT '';

ALTER TABLE jobs ADD COLUMN cause TEXT NOT NULL DEFAULT '';

CREATE INDEX jobs_by_run ON jobs (run) WHERE run != 0;

ALTER TABLE attempts ADD COLUMN revoked INTEGER NOT NULL DEFAULT 0;

ALTER TABLE attempts ADD COLUMN input_records INTEGER;

ALTER TABLE attempts ADD COLUMN input_bytes INTEGER;

ALTER TABLE attempts ADD COLUMN emitted_records INTEGER;

ALTER TABLE attempts ADD COLUMN output_bytes INTEGER;

ALTER TABLE attempts ADD COLUMN spilled_bytes INTEGER;

ALTER TABLE attempts ADD COLUMN counters TEXT NOT NULL DEFAULT '{}';

CREATE INDEX attempts_by_task ON attempts (job, task);

CREATE INDEX notable_attempts ON attempts (job) WHERE stderr != '' OR outcome != 'succeeded';

CREATE TABLE live_attempts (
    job INTEGER NOT NULL REFERENCES work ON DELETE CASCADE,
    task TEXT NOT NULL,
    backup INTEGER NOT NULL,
    node TEXT NOT NULL,
    local INTEGER NOT NULL,
    started INTEGER NOT NULL,
    PRIMARY KEY (job, task, backup)
) STRICT, WITHOUT ROWID;

-- The files that jobs have read and written. An identity is one version of one file,
-- wherever it is moved.
CREATE TABLE uses (
    job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    role TEXT NOT NULL,
    path TEXT NOT NULL,
    identity TEXT NOT NULL,
    digest TEXT NOT NULL,
    size INTEGER NOT NULL
) STRICT;

CREATE INDEX uses_by_job ON uses (job, role);

CREATE INDEX uses_by_identity ON uses (identity, role);

CREATE INDEX uses_by_digest ON uses (digest) WHERE digest != '';
