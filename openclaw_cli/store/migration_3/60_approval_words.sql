-- An approval's title and text as words that a chat can get in another language.
ALTER TABLE inbox ADD COLUMN words TEXT;
