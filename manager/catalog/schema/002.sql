-- Only pools that an admin has set are here. Users are separated by commas.
CREATE TABLE pools (
    name TEXT PRIMARY KEY,
    weight REAL NOT NULL,
    minimum INTEGER NOT NULL,
    maximum INTEGER NOT NULL,
    max_jobs INTEGER NOT NULL,
    job_order TEXT NOT NULL,
    users TEXT NOT NULL
) STRICT;

ALTER TABLE jobs ADD COLUMN pool TEXT NOT NULL DEFAULT '';

UPDATE jobs SET pool = owner;

ALTER TABLE jobs ADD COLUMN priority TEXT NOT NULL DEFAULT 'normal';

ALTER TABLE nodes ADD COLUMN speed REAL NOT NULL DEFAULT 1;

ALTER TABLE attempts ADD COLUMN backup INTEGER NOT NULL DEFAULT 0;
