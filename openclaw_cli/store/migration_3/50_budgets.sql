-- The model calls that each run has made, with its subagents, steps and retries.
CREATE TABLE run_calls (run TEXT PRIMARY KEY, calls INTEGER NOT NULL, last_at INTEGER NOT NULL);
CREATE INDEX run_calls_by_age ON run_calls (last_at);

-- What patrols are told of a session's earlier exchanges.
ALTER TABLE sessions ADD COLUMN recap TEXT;
