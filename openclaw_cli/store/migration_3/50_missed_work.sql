-- When a job with --expect-every becomes stale.
ALTER TABLE jobs ADD COLUMN stale_at INTEGER;
CREATE INDEX jobs_stale ON jobs (stale_at) WHERE stale_at IS NOT NULL;

-- What each job lost in the latest absence that cost it a day's work.
CREATE TABLE missed_runs (
    job_id TEXT PRIMARY KEY,
    slots INTEGER NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    cause TEXT,
    made_up INTEGER NOT NULL,  -- a later slot was run late
    noticed_at INTEGER NOT NULL,
    told INTEGER NOT NULL
);
