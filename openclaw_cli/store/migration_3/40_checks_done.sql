-- An entry of a checklist's `tasks:` block is called a check.
UPDATE patrols
SET state = json_remove(json_set(state, '$.checksDone', json(json_extract(state, '$.choresDone'))), '$.choresDone')
WHERE CASE WHEN json_valid(state) THEN json_type(state, '$.choresDone') = 'object' END;
