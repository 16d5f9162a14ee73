-- Live databases, and what stored text from them depends on.

CREATE TABLE databases (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    collection_id bigint NOT NULL REFERENCES collections ON DELETE CASCADE,
    name text NOT NULL,
    location text NOT NULL,
    -- Encrypted, with a key that this database never holds.
    url bytea NOT NULL,
    readers text[],
    rules jsonb NOT NULL,
    -- By table, a digest of the place, columns and row rule. `*` is for any table, where all are allowed.
    terms jsonb NOT NULL,
    UNIQUE (collection_id, name)
);

-- A table on the terms on which it was read, by someone who was all of `principals`. Its ids are negative,
-- so that they can stand wherever the ids of documents' versions do.
CREATE TABLE table_versions (
    id bigint GENERATED ALWAYS AS IDENTITY (INCREMENT -1) PRIMARY KEY,
    database_id bigint NOT NULL REFERENCES databases ON DELETE CASCADE,
    key text NOT NULL,
    name text NOT NULL,
    terms text NOT NULL,
    principals text[] NOT NULL,
    UNIQUE (database_id, key)
);

ALTER TABLE sightings
    DROP CONSTRAINT sightings_version_id_fkey,
    ADD of_document bigint GENERATED ALWAYS AS (CASE WHEN version_id >= 0 THEN version_id END) STORED
        REFERENCES versions ON DELETE CASCADE,
    ADD of_table bigint GENERATED ALWAYS AS (CASE WHEN version_id < 0 THEN version_id END) STORED
        REFERENCES table_versions ON DELETE CASCADE;
CREATE INDEX ON sightings (of_document);
CREATE INDEX ON sightings (of_table) WHERE of_table IS NOT NULL;

GRANT SELECT (id, collection_id, readers, terms) ON databases TO citewell_caller;
ALTER TABLE databases ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON databases FOR SELECT USING (
    (readers IS NULL OR caller_is_admin() OR readers && caller_principals())
    AND EXISTS (SELECT FROM collections WHERE collections.id = collection_id)
);

GRANT SELECT ON table_versions TO citewell_caller;
ALTER TABLE table_versions ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON table_versions FOR SELECT USING (
    principals <@ caller_principals() AND EXISTS (
        SELECT FROM databases b WHERE b.id = database_id
           AND table_versions.terms = coalesce(b.terms->>table_versions.name, b.terms->>'*'))
);

CREATE OR REPLACE FUNCTION caller_reads_all_seen_by(derivation uuid) RETURNS boolean LANGUAGE sql STABLE
    RETURN NOT EXISTS (
        SELECT FROM sightings WHERE derivation_id = derivation
           AND NOT EXISTS (SELECT FROM versions WHERE versions.id = of_document)
           AND NOT EXISTS (SELECT FROM table_versions WHERE table_versions.id = of_table)
    );
