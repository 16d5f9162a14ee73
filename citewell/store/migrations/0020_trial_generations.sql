-- A trial is a generation that is built and searched, and does not serve. A collection may have several.
ALTER TABLE generations
    DROP CONSTRAINT generations_state_check,
    ADD CHECK (state IN ('trial', 'building', 'active', 'retired')),
    -- When a trial first lacked nothing.
    ADD built_at timestamptz;

DROP INDEX generations_collection_id_state_idx;
CREATE UNIQUE INDEX ON generations (collection_id, state) WHERE state IN ('building', 'active');
