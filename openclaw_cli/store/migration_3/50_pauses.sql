-- When the pause that the owner gave a job ends.
ALTER TABLE jobs ADD COLUMN resumes_at INTEGER;
CREATE INDEX jobs_resuming ON jobs (resumes_at) WHERE resumes_at IS NOT NULL;

-- Each reminder as it was last sent. A one-shot's outlives its job.
CREATE TABLE reminders (
    job_id TEXT PRIMARY KEY,
    task_id TEXT NOT NULL,
    sent_at INTEGER NOT NULL,
    times_sent INTEGER NOT NULL,
    next_slot INTEGER,
    again_at INTEGER,
    is_snoozed INTEGER NOT NULL,
    is_done INTEGER NOT NULL
);
CREATE INDEX reminders_due ON reminders (again_at) WHERE again_at IS NOT NULL;

ALTER TABLE deliveries ADD COLUMN is_reminder INTEGER NOT NULL DEFAULT 0;
