-- Incidents take the place of the open alerts, and of what each job's state knew of its failure alerts.
CREATE TABLE incidents (
    key TEXT PRIMARY KEY,
    state TEXT NOT NULL
);
CREATE TABLE incident_members (
    incident TEXT NOT NULL,
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    by_runs INTEGER NOT NULL,
    has_left INTEGER NOT NULL,
    PRIMARY KEY (incident, id)
);
CREATE INDEX incident_members_by_id ON incident_members (id);
CREATE INDEX incident_members_present ON incident_members (incident) WHERE has_left = 0;

-- What was told stays told. Where a job's alert went was not stored: its end goes where its alerts go now.
-- A destination's lost messages are now one incident. A skipped job's key depends on the reason, so it is told afresh.
CREATE TEMP TABLE told AS
SELECT
    CASE WHEN key LIKE 'undelivered|%' THEN
        substr(key, 1, length(rtrim(key, replace(key, '|', ''))) - 1)  -- all before the last |
    ELSE key END AS key,
    code, title, job_id, NULL AS job_name, told_at AS at, target, 0 AS by_runs
FROM alerts WHERE told_at IS NOT NULL AND json_valid(target) AND key NOT LIKE 'job_paused|%|Skipped'
UNION ALL
SELECT
    'job_failing|' || id, 'job_failing', 'Failing: ' || name, id, name,
    coalesce(json_extract(state, '$.lastAlertAtMs'), 0), NULL, 1
FROM jobs WHERE CASE WHEN json_valid(state) THEN json_extract(state, '$.alerted') = 1 END;
INSERT OR IGNORE INTO incidents (key, state)
SELECT key, json_object(
    'trouble', json_object('key', key, 'seenAt', at, 'notice', json_object(
        'cause', code, 'subject', json_object('jobId', job_id, 'jobName', job_name), 'title', title, 'detail', title
    )),
    'openedAt', at, 'dueAt', at, 'isFiled', json('true'),
    'told', json_object('state', 'open', 'at', at, 'target', json(target), 'title', title)
) FROM told;
INSERT OR IGNORE INTO incident_members (incident, id, name, by_runs, has_left)
SELECT key, coalesce(job_id, ''), coalesce(job_name, ''), by_runs, 0 FROM told;
DROP TABLE told;
DROP TABLE alerts;

-- A notice that waits for room is kept whole, so that it can be withdrawn. Only titles were kept before.
CREATE TABLE held_notices (
    target TEXT NOT NULL,
    notice TEXT NOT NULL,
    mark TEXT,
    held_at INTEGER NOT NULL,
    until INTEGER NOT NULL,
    for_quiet INTEGER NOT NULL
);
CREATE INDEX held_notices_by_mark ON held_notices (mark) WHERE mark IS NOT NULL;
INSERT INTO held_notices (target, notice, held_at, until, for_quiet)
SELECT target, json_object(
    'cause', 'alerts_held', 'subject', json_object(), 'title', held || ' more alerts',
    'detail', held || ' more alerts:' || char(10) || titles || 'See: openclaw inbox list'
), since, since, 0 FROM alert_rates WHERE held > 0;
DROP TABLE alert_rates;
CREATE TABLE alert_rates (
    target TEXT PRIMARY KEY,
    since INTEGER NOT NULL,
    sent INTEGER NOT NULL,
    titles TEXT NOT NULL
);

ALTER TABLE deliveries ADD COLUMN mark TEXT;
ALTER TABLE deliveries ADD COLUMN is_urgent INTEGER NOT NULL DEFAULT 0;
CREATE INDEX deliveries_by_mark ON deliveries (mark) WHERE mark IS NOT NULL;
