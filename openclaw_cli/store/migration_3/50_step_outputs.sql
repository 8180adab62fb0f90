-- An output is now passed on as it is stored. Format 2 stored it without its last line end, and added one on the way.
UPDATE flow_steps SET output = output || char(10) WHERE output <> '' AND substr(output, -1) <> char(10);
