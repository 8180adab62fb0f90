-- What an approval would do is one tagged value, in place of the columns target, step_id, call and proposal.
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
    action TEXT,  -- what an approval would do
    decision TEXT,
    read INTEGER NOT NULL,
    pinned INTEGER NOT NULL,
    archived_at INTEGER,
    unsent TEXT  -- the notice that has yet to be sent out
);
INSERT INTO new_inbox (
    seq, id, kind, title, text, created_at, agent_id, job_id, task_id, project, worktree, changes, changes_state,
    flow_id, decision, read, pinned, archived_at, unsent, action
)
SELECT
    seq, id, kind, title, text, created_at, agent_id, job_id, task_id, project, worktree, changes, changes_state,
    flow_id, decision, read, pinned, archived_at,
    -- A notice with no fields is sent as the item's own title and text.
    CASE WHEN unsent THEN '{}' END,
    CASE
        WHEN step_id IS NOT NULL THEN json_object('kind', 'step', 'stepId', step_id)
        WHEN json_valid(target) THEN json_object('kind', 'draft', 'to', json(target))
        WHEN json_valid(proposal) THEN json_set(proposal, '$.kind', 'job')
        -- A damaged value is kept. Its item can only be rejected.
        WHEN NOT coalesce(json_valid(call), 0) THEN coalesce(call, proposal, target)
        WHEN json_extract(call, '$.spec.payload.kind') = 'push' THEN json_object(
            'kind', 'push', 'push', json_extract(call, '$.spec.payload'), 'asker', json(asker)
        )
        ELSE json_object(
            'kind', 'call', 'call', json_extract(call, '$.spec.payload'), 'asker', json(asker),
            'readOnly', json(CASE json_extract(call, '$.spec.grants.sandbox') WHEN 'read-only' THEN 'true' ELSE 'false' END)
        )
    END
FROM (
    SELECT *, CASE WHEN json_valid(call) THEN json_object(
        'trigger', json_extract(call, '$.spec.trigger'),
        'replyTo', json_extract(call, '$.reply.targets'),
        'hookChain', coalesce(json_extract(call, '$.spec.hookChain'), '')
    ) END AS asker FROM inbox
);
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
