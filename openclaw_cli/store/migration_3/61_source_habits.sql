-- The reads with which all of a job's last `runs` successes began.
CREATE TABLE source_habits (job_id TEXT PRIMARY KEY, runs INTEGER NOT NULL, habit TEXT NOT NULL);
