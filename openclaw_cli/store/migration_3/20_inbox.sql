-- An alert that has yet to be sent keeps its whole notice, so that it can be worded for its target.
CREATE TABLE new_inbox (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    title TEXT NOT NULL,
    text TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    agent_id TEXT,
    job_id TEXT,
    task_id TEXT,
    project TEXT,
    worktree TEXT,
    changes TEXT,
    changes_state TEXT,
    flow_id TEXT,
    target TEXT, step_id TEXT, call TEXT, proposal TEXT,
    decision TEXT,
    read INTEGER NOT NULL,
    pinned INTEGER NOT NULL,
    archived_at INTEGER,
    unsent TEXT  -- the notice that has yet to be sent out
);
INSERT INTO new_inbox (
    seq, id, kind, title, text, created_at, agent_id, job_id, task_id, project, worktree, changes, changes_state,
    flow_id, decision, read, pinned, archived_at, unsent, target, step_id, call, proposal
)
SELECT
    seq, id, kind, title, text, created_at, agent_id, job_id, task_id, project, worktree, changes, changes_state,
    flow_id, decision, read, pinned, archived_at,
    -- A notice with no fields is sent as the item's own title and text.
    CASE WHEN unsent THEN '{}' END,
    target, step_id, call, proposal
FROM inbox;
DROP TABLE inbox;
ALTER TABLE new_inbox RENAME TO inbox;
CREATE INDEX inbox_by_state ON inbox (archived_at, read);
CREATE INDEX inbox_by_job ON inbox (job_id, read) WHERE job_id IS NOT NULL;
CREATE INDEX inbox_pinned ON inbox (worktree) WHERE pinned;
CREATE INDEX inbox_waiting ON inbox (seq) WHERE archived_at IS NULL AND kind = 'approval';
CREATE INDEX inbox_unsent ON inbox (seq) WHERE unsent IS NOT NULL;
CREATE INDEX inbox_of_task ON inbox (task_id) WHERE task_id IS NOT NULL;
CREATE INDEX inbox_of_worktree ON inbox (worktree) WHERE worktree IS NOT NULL;
CREATE INDEX inbox_of_flow ON inbox (flow_id) WHERE flow_id IS NOT NULL;
