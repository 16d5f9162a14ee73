-- What OpenAI's API has beyond collections and documents: ids for both, loose files, batches and responses.

-- Sorts by time of making, so that a page can continue after an id whose row has since been deleted.
CREATE FUNCTION ordered_uuid() RETURNS uuid LANGUAGE sql VOLATILE
    RETURN (lpad(to_hex((extract(epoch FROM clock_timestamp()) * 1e6)::bigint), 16, '0')
            || right(replace(gen_random_uuid()::text, '-', ''), 16))::uuid;

-- A vector store's name may be any text and need not be unique, so it is a label beside the collection's.
ALTER TABLE collections
    ADD store_id uuid NOT NULL UNIQUE DEFAULT ordered_uuid(),
    ADD label text,
    ADD description text,
    ADD metadata jsonb NOT NULL DEFAULT '{}';

-- A document made from a file has that file's id. Any other has one that no row of `files` has.
ALTER TABLE documents ADD file_id uuid NOT NULL DEFAULT ordered_uuid();
CREATE INDEX ON documents (collection_id, file_id);
CREATE INDEX ON documents (file_id);

CREATE TABLE files (
    id uuid PRIMARY KEY DEFAULT ordered_uuid(),
    owner_id bigint NOT NULL REFERENCES users,
    name text NOT NULL,
    purpose text NOT NULL,
    sha256 bytea NOT NULL,
    size bigint NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON files (owner_id, id);

CREATE TABLE file_parts (
    file_id uuid NOT NULL REFERENCES files ON DELETE CASCADE,
    part integer NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (file_id, part)
);

-- `cancelled` counts the documents that cancelling removed.
CREATE TABLE file_batches (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    maker_id bigint NOT NULL REFERENCES users,
    collection_id bigint NOT NULL REFERENCES collections ON DELETE CASCADE,
    cancelled integer NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON file_batches (collection_id);

-- `added` is false for a file that was in the store before the batch.
CREATE TABLE batch_documents (
    batch_id uuid NOT NULL REFERENCES file_batches ON DELETE CASCADE,
    document_key bigint NOT NULL REFERENCES documents ON DELETE CASCADE,
    added boolean NOT NULL,
    PRIMARY KEY (batch_id, document_key)
);
CREATE INDEX ON batch_documents (document_key);

-- An answer as /v1/responses gave it. It hides and goes when that answer does.
CREATE TABLE responses (
    id uuid PRIMARY KEY,
    answer_id uuid NOT NULL UNIQUE REFERENCES answers ON DELETE CASCADE,
    body jsonb NOT NULL
);

GRANT SELECT ON files, file_parts, file_batches, batch_documents, responses TO citewell_caller;

ALTER TABLE files ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON files FOR SELECT USING (caller_is_admin() OR owner_id = caller_id());

ALTER TABLE file_parts ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON file_parts FOR SELECT USING (EXISTS (SELECT FROM files WHERE files.id = file_id));

ALTER TABLE file_batches ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON file_batches FOR SELECT USING (
    maker_id = caller_id() AND EXISTS (SELECT FROM collections WHERE collections.id = collection_id)
);

ALTER TABLE batch_documents ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON batch_documents FOR SELECT USING (
    EXISTS (SELECT FROM file_batches WHERE file_batches.id = batch_id)
    AND EXISTS (SELECT FROM documents WHERE documents.key = document_key)
);

ALTER TABLE responses ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON responses FOR SELECT
    USING (EXISTS (SELECT FROM answers WHERE answers.id = answer_id));
