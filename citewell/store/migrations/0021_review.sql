-- A collection's glossary, and the answers that its owner reviews.

-- Rises with each edit of the glossary. Search reads it with the collection, and the entries only when it moves.
ALTER TABLE collections ADD glossary_revision bigint NOT NULL DEFAULT 0;

-- `key` is the term without its case and spacing.
CREATE TABLE glossary (
    collection_id bigint NOT NULL REFERENCES collections ON DELETE CASCADE,
    key text NOT NULL,
    term text NOT NULL,
    meaning text NOT NULL,
    PRIMARY KEY (collection_id, key)
);

-- The collections whose owners a rated answer was sent to. It goes with the rating.
-- Older ratings get no row: their askers agreed to show a question and a correction, and not their name or answer.
CREATE TABLE shares (
    answer_id uuid NOT NULL REFERENCES feedback ON DELETE CASCADE,
    collection_id bigint NOT NULL REFERENCES collections ON DELETE CASCADE,
    -- The answer's, repeated here because the policy on answers reads this table.
    asker_id bigint NOT NULL REFERENCES users,
    PRIMARY KEY (answer_id, collection_id)
);
CREATE INDEX ON shares (collection_id);

-- What an owner did about an answer. It holds no text.
CREATE TABLE reviewed (
    answer_id uuid NOT NULL REFERENCES answers ON DELETE CASCADE,
    collection_id bigint NOT NULL REFERENCES collections ON DELETE CASCADE,
    done boolean NOT NULL DEFAULT false,
    case_id uuid REFERENCES cases ON DELETE SET NULL,
    approved_id uuid REFERENCES documents (id) ON DELETE SET NULL,
    PRIMARY KEY (answer_id, collection_id)
);
CREATE INDEX ON reviewed (collection_id);
CREATE INDEX ON reviewed (case_id);
CREATE INDEX ON reviewed (approved_id);

GRANT SELECT ON glossary, shares, reviewed TO citewell_caller;

CREATE FUNCTION caller_owns(collection bigint) RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE
    RETURN caller_is_admin() OR EXISTS (SELECT FROM collections WHERE id = collection AND owner_id = caller_id());

ALTER TABLE glossary ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON glossary FOR SELECT
    USING (EXISTS (SELECT FROM collections WHERE collections.id = collection_id));

ALTER TABLE shares ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON shares FOR SELECT USING (asker_id = caller_id() OR caller_owns(collection_id));

ALTER TABLE reviewed ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON reviewed FOR SELECT
    USING (caller_owns(collection_id) AND EXISTS (SELECT FROM answers WHERE answers.id = answer_id));

-- A share opens the answer and its rating. Each part still needs its documents, and the trace stays the asker's.
CREATE POLICY shared ON answers FOR SELECT USING (EXISTS (SELECT FROM shares WHERE shares.answer_id = answers.id));
CREATE POLICY own_trace ON answer_parts AS RESTRICTIVE FOR SELECT USING (
    record = 'answer' OR EXISTS (SELECT FROM answers a WHERE a.id = answer_id AND a.asker_id = caller_id())
);
