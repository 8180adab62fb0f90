-- Whether a turn has begun to use tools. An earlier release did not say, so its running tasks may have.
ALTER TABLE tasks ADD COLUMN has_acted INTEGER NOT NULL DEFAULT 0;
UPDATE tasks SET has_acted = 1 WHERE status = 'running';
