-- The scheduler asks for the countries, so as to load their calendars off the event loop.
CREATE INDEX jobs_with_workdays ON jobs (id) WHERE instr(definition, '"workdays":"');
