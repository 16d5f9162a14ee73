-- Conversations. Neither table holds any text: a turn is an answer, and hides or goes when that does.

CREATE TABLE conversations (
    id uuid PRIMARY KEY,
    owner_id bigint NOT NULL REFERENCES users,
    collection_id bigint NOT NULL REFERENCES collections ON DELETE CASCADE,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON conversations (owner_id, updated_at, id);
CREATE INDEX ON conversations (collection_id);

CREATE TABLE turns (
    answer_id uuid PRIMARY KEY REFERENCES answers ON DELETE CASCADE,
    conversation_id uuid NOT NULL REFERENCES conversations ON DELETE CASCADE
);
CREATE INDEX ON turns (conversation_id);

GRANT SELECT ON conversations, turns TO citewell_caller;

ALTER TABLE conversations ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON conversations FOR SELECT USING (
    owner_id = caller_id() AND EXISTS (SELECT FROM collections WHERE collections.id = collection_id)
);

ALTER TABLE turns ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON turns FOR SELECT
    USING (EXISTS (SELECT FROM answers WHERE answers.id = answer_id));
