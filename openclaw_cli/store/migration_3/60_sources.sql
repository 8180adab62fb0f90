-- What was seen of each run's sources at its last success. `owner` is a job's id, "flow" or "heartbeat:AGENT".
CREATE TABLE sources_seen (owner TEXT NOT NULL, part TEXT NOT NULL, seen TEXT NOT NULL, PRIMARY KEY (owner, part));
-- The same, while it waits for the whole flow to succeed.
CREATE TABLE sources_held (
    flow_id TEXT NOT NULL REFERENCES flows (id) ON DELETE CASCADE,
    owner TEXT NOT NULL,
    part TEXT NOT NULL,
    seen TEXT NOT NULL,
    PRIMARY KEY (flow_id, owner, part)
);
