ALTER TABLE tasks ADD COLUMN locks TEXT NOT NULL DEFAULT '';  -- their names, with spaces between
CREATE INDEX tasks_locking ON tasks (seq) WHERE locks <> '' AND status IN ('queued', 'running');
