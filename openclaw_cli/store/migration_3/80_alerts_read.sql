-- The inbox items that a message is a copy of, as a JSON list. They are read once it has reached its chat.
ALTER TABLE deliveries ADD COLUMN inbox_ids TEXT;
