-- Tuning: what was learned from a collection, the run that learns it, and how it goes when its documents do.

-- The id of a generation's lexicon, and the weights that were fitted with it.
ALTER TABLE generations ADD tuned jsonb;

-- Word vectors that were learned from `version_ids`. `content` is null while they are being trained.
-- `gains` has what they gained on each held-out query, by the query's hash.
CREATE TABLE lexicons (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    collection_id bigint NOT NULL REFERENCES collections ON DELETE CASCADE,
    version_ids bigint[] NOT NULL,
    content bytea,
    gains jsonb NOT NULL DEFAULT '{}'
);
CREATE INDEX ON lexicons (collection_id);
CREATE INDEX ON lexicons USING gin (version_ids) WITH (fastupdate = off);

-- The finished steps of a lexicon's training, from which any worker goes on.
CREATE TABLE checkpoints (
    lexicon_id uuid NOT NULL REFERENCES lexicons ON DELETE CASCADE,
    name text NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (lexicon_id, name)
);

-- A collection's latest run. `queries` are as its owner typed them, each with its documents' keys.
-- Its lexicon and its generation have no foreign key, so that deleting a document never waits for a run.
CREATE TABLE tunings (
    collection_id bigint PRIMARY KEY REFERENCES collections ON DELETE CASCADE,
    id uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(),
    status text NOT NULL DEFAULT 'running'
        CHECK (status IN ('running', 'applied', 'on_trial', 'no_gain', 'failed')),
    queries jsonb NOT NULL,
    trial boolean NOT NULL,
    lexicon_id uuid,
    generation_id bigint,
    progress real NOT NULL DEFAULT 0,
    learned_from jsonb,
    score jsonb,
    reason text,
    error jsonb,
    started_at timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz
);

-- Callers are granted none of these tables, and no policy would show them a row.
ALTER TABLE lexicons ENABLE ROW LEVEL SECURITY;
ALTER TABLE checkpoints ENABLE ROW LEVEL SECURITY;
ALTER TABLE tunings ENABLE ROW LEVEL SECURITY;

-- By the lists alone, so that who belongs to a group never changes the answer.
CREATE FUNCTION is_open_to_all_readers(version_id bigint) RETURNS boolean LANGUAGE sql STABLE
    RETURN NOT EXISTS (
        SELECT FROM versions v
        JOIN documents d ON d.key = v.document_key
        JOIN collections c ON c.id = d.collection_id
        JOIN users owner ON owner.id = c.owner_id,
        unnest(array_append(v.past_readers, to_jsonb(d.readers))) AS list
        WHERE v.id = version_id
          AND NOT (list ? 'everyone' OR list ?& (c.readers || c.writers || ('user:' || owner.name))));

-- The planner takes lexicons for a small table, and would unpack every array for each version that is deleted.
CREATE FUNCTION withdraw_lexicons() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    IF TG_TABLE_NAME = 'versions' THEN
        DELETE FROM lexicons WHERE version_ids @> ARRAY[OLD.id];
    ELSIF TG_TABLE_NAME = 'documents' THEN
        DELETE FROM lexicons l USING versions v
        WHERE l.collection_id = NEW.collection_id AND v.document_key = NEW.key
          AND v.id = ANY(l.version_ids) AND NOT is_open_to_all_readers(v.id);
    ELSE
        DELETE FROM lexicons l WHERE l.collection_id = NEW.id AND EXISTS (
            SELECT FROM versions v JOIN documents d ON d.key = v.document_key
            WHERE v.id = ANY(l.version_ids)
              AND CASE WHEN d.readers IS NOT NULL OR v.past_readers <> '{}'
                       THEN NOT is_open_to_all_readers(v.id) END);
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER lexicons_forget AFTER DELETE ON versions FOR EACH ROW EXECUTE FUNCTION withdraw_lexicons();
CREATE TRIGGER lexicons_stay_open AFTER UPDATE OF readers ON documents
    FOR EACH ROW WHEN (NEW.readers IS NOT NULL AND OLD.readers IS DISTINCT FROM NEW.readers)
    EXECUTE FUNCTION withdraw_lexicons();
CREATE TRIGGER lexicons_stay_open AFTER UPDATE OF readers, writers, owner_id ON collections
    FOR EACH ROW EXECUTE FUNCTION withdraw_lexicons();
