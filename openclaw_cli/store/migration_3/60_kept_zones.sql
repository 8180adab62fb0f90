-- A job with no zone was in the host's, and is now in the owner's. Where those differ, keep it in the host's.
UPDATE jobs SET definition = json_set(definition, '$.schedule.tz', 'local', '$.schedule.tzKept', json('true'))
WHERE CASE WHEN json_valid(definition) THEN
    json_extract(definition, '$.schedule.kind') IN ('cron', 'rrule')
    AND json_extract(definition, '$.schedule.tz') IS NULL
    AND owner_zone_may_differ()
END;
REPLACE INTO switches (name, value) SELECT 'zones-kept', CAST(changes() AS TEXT) WHERE changes() > 0;
