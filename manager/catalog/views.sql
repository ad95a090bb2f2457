-- The views of "motley sql", which docs/provenance.md describes. They are made anew for each query.
--
-- $catalog is a name that the query cannot know. $sees(owner) says whether the caller may see
-- how a job or run stands, and $owns(owner) whether all of it. $fence keeps SQLite from
-- trying the query's own conditions on rows that a view leaves out.

CREATE TEMP VIEW runs AS
SELECT id, name, owner, state, $time(submitted) AS submitted, $time(ended) AS ended, $seconds(submitted) AS seconds,
    iif($owns(owner), parameters, NULL) AS parameters, iif($owns(owner), nullif(cause, ''), NULL) AS cause
FROM $catalog.runs WHERE $sees(owner) $fence;

CREATE TEMP VIEW activities AS
SELECT run, name, nullif(round, 0) AS round, operator, state, iif($owns(owner), nullif(reason, ''), NULL) AS reason,
    $time(started) AS started, $time(ended) AS ended, $seconds(started) AS seconds,
    nullif(streams_into, '') AS streams_into, tuples, bytes, activations, kept
FROM $catalog.activities JOIN (SELECT id, owner FROM $catalog.runs) ON id = run WHERE $sees(owner) $fence;

CREATE TEMP VIEW jobs AS
SELECT id, name, owner, pool, priority, state, $time(submitted) AS submitted, $time(ended) AS ended, $seconds(submitted) AS seconds,
    nullif(tasks, 0) AS tasks, nullif(run, 0) AS run, nullif(activity, '') AS activity, nullif(round, 0) AS round,
    iif($owns(owner), nullif(command, ''), NULL) AS command, iif($owns(owner), nullif(output, ''), NULL) AS output,
    iif($owns(owner), nullif(cause, ''), NULL) AS cause
FROM $catalog.jobs WHERE $sees(owner) $fence;

CREATE TEMP VIEW attempts AS
SELECT job, task, substr(task, 1, instr(task, ' ') - 1) AS stage, coalesce((SELECT name FROM $catalog.nodes WHERE id = node), node) AS node,
    outcome, outcome = 'succeeded' AND NOT revoked AS counts, local, backup,
    $time(started) AS started, $time(ended) AS ended, $seconds(started) AS seconds,
    input_records, input_bytes, emitted_records, output_bytes, spilled_bytes,
    iif($owns(owner), nullif(cause, ''), NULL) AS cause, iif($owns(owner), nullif(stderr, ''), NULL) AS stderr
FROM (
    SELECT job, task, node, outcome, revoked, local, backup, started, ended, input_records, input_bytes, emitted_records, output_bytes, spilled_bytes, cause, stderr
    FROM $catalog.attempts
    UNION ALL
    SELECT job, task, node, 'running', 0, local, backup, started, 0, NULL, NULL, NULL, NULL, NULL, '', '' FROM $catalog.live_attempts
) JOIN (SELECT id AS job_id, owner FROM $catalog.jobs) ON job_id = job WHERE $sees(owner) $fence;

-- Beside max, SQLite takes the other columns from the row that has the maximum.
CREATE TEMP VIEW tasks AS
SELECT job, task, stage, iif(outcome = 'succeeded' AND NOT counts, 'lost', outcome) AS state, attempts, node, local, started, ended, seconds,
    input_records, input_bytes, emitted_records, output_bytes, spilled_bytes
FROM (SELECT *, count(*) AS attempts, max(counts || (outcome = 'running') || started) FROM temp.attempts GROUP BY job, task);

CREATE TEMP VIEW counters AS
SELECT job, task, counter.key AS name, counter.value AS value
FROM $catalog.jobs j JOIN $catalog.attempts a ON j.id = job, json_each(counters) counter
WHERE outcome = 'succeeded' AND NOT revoked AND task NOT LIKE 'sample %' AND $owns(owner) $fence;

CREATE TEMP VIEW job_files AS
SELECT job, role, path, size, nullif(digest, '') AS digest
FROM $catalog.uses JOIN $catalog.jobs ON id = job WHERE $owns(owner) $fence;

-- A cluster has entries. On one machine, the files are those that jobs have last written.
CREATE TEMP VIEW files AS
SELECT 'dfs:' || path AS path, size, digest, policy, owner, shared, $time(modified) AS modified,
    (SELECT max(job) FROM $catalog.uses JOIN $catalog.jobs j ON j.id = job WHERE identity = '#' || e.id AND role = 'output' AND $owns(j.owner)) AS made_by
FROM $catalog.entries e WHERE trash = 0 AND NOT folder AND (shared OR $owns(owner))
UNION ALL
SELECT path, size, nullif(digest, ''), NULL, owner, 0, $time(ended), max(job)
FROM $catalog.uses JOIN $catalog.jobs ON id = job WHERE role = 'output' AND process != '' AND path LIKE '/%' GROUP BY path $fence;

CREATE TABLE main.nodes (
    name TEXT, rack TEXT, state TEXT, platform TEXT, cores REAL, memory_bytes INTEGER, eac INTEGER, running INTEGER,
    speed REAL, others_cores REAL, others_memory_bytes INTEGER, used_bytes INTEGER, free_bytes INTEGER
);

CREATE TEMP VIEW nodes AS SELECT * FROM main.nodes;
