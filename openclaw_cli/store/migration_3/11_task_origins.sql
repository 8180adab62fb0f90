-- A task's origin, and the worktree by which it is admitted.
ALTER TABLE tasks RENAME COLUMN cause TO hook_chain;
ALTER TABLE tasks ADD COLUMN origin TEXT NOT NULL DEFAULT 'direct';
ALTER TABLE tasks ADD COLUMN worktree TEXT;
ALTER TABLE tasks ADD COLUMN replaced INTEGER NOT NULL DEFAULT 0;

UPDATE tasks SET
    origin = CASE
        WHEN step_id IS NOT NULL THEN 'step'
        WHEN job_id IS NOT NULL AND root <> run_id THEN 'manual'
        WHEN job_id IS NOT NULL AND slot IS NOT NULL THEN 'slot'
        WHEN job_id IS NOT NULL THEN 'event'
        WHEN lane = 'chat' THEN 'chat'
        WHEN NOT json_valid(spec) THEN 'direct'
        WHEN json_extract(spec, '$.payload.kind') IN ('push', 'mcpCall') THEN 'approved'
        WHEN parent_id IS NULL THEN 'direct'
        WHEN requester_key IS NOT NULL OR runtime = 'subagent' THEN 'subagent'
        ELSE 'follow-up'
    END,
    worktree = CASE WHEN json_valid(spec) THEN json_extract(spec, '$.place.worktree') END,
    replaced = cancel_reason IS 'A newer run replaced it.';
