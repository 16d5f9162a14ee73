-- Building a second generation beside the active one, and finding the documents that a reader cannot see.

-- Documents changed after `checked` have not yet been compared with a generation that is being built.
ALTER TABLE generations
    ADD checked bigint NOT NULL DEFAULT 0,
    ADD error jsonb,
    ADD retired_at timestamptz;

-- The documents that such a generation still lacks. There is no foreign key to them: it would lock a
-- document while its collection is locked, which is the reverse of ingest's order.
CREATE TABLE backfill (
    generation_id bigint NOT NULL REFERENCES generations ON DELETE CASCADE,
    document_key bigint NOT NULL,
    PRIMARY KEY (generation_id, document_key)
);

CREATE INDEX ON documents (collection_id) WHERE readers IS NOT NULL;
