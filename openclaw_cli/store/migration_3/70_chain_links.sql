-- The jobs that each job follows. One that follows several keeps their results here until it has them all.
CREATE TABLE chain_links (
    job_id TEXT NOT NULL,
    leader_id TEXT NOT NULL,
    first_at INTEGER,  -- when a result first came, since the job last ran
    result TEXT,
    flaw TEXT,
    PRIMARY KEY (job_id, leader_id)
);
CREATE INDEX chain_links_by_leader ON chain_links (leader_id);
INSERT INTO chain_links (job_id, leader_id) SELECT id, follows FROM jobs WHERE follows IS NOT NULL;
DROP INDEX jobs_following;
UPDATE jobs SET follows = NULL WHERE follows IS NOT NULL;
