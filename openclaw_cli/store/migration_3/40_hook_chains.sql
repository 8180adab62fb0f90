-- The lifecycle hooks that led to a row were stored as its "cause".
ALTER TABLE deliveries RENAME COLUMN cause TO hook_chain;
ALTER TABLE events RENAME COLUMN cause TO hook_chain;
ALTER TABLE hook_calls RENAME COLUMN cause TO hook_chain;
UPDATE jobs SET state = json_remove(json_set(state, '$.hookChain', json_extract(state, '$.cause')), '$.cause')
WHERE CASE WHEN json_valid(state) THEN json_type(state, '$.cause') = 'text' END;
