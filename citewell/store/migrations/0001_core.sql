-- People, collections, documents, chunks, jobs and answers, with the row-level security over them.

CREATE EXTENSION IF NOT EXISTS vector;

-- Index folders are stamped with the epoch. A restore replaces it, so no folder outlives its database.
CREATE TABLE installation (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    epoch uuid NOT NULL DEFAULT gen_random_uuid()
);
INSERT INTO installation DEFAULT VALUES;

-- Users are disabled, never deleted: a grant names its user, so a name must not pass to someone else.
CREATE TABLE users (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    admin boolean NOT NULL DEFAULT false,
    disabled boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- A group exists for as long as it has a member.
CREATE TABLE memberships (
    user_id bigint NOT NULL REFERENCES users,
    group_name text NOT NULL,
    PRIMARY KEY (user_id, group_name)
);

CREATE TABLE api_keys (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    user_id bigint NOT NULL REFERENCES users,
    sha256 bytea NOT NULL UNIQUE,
    label text NOT NULL,
    scopes text[] NOT NULL,
    -- The first administrator's key, which comes from the settings.
    configured boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    revoked_at timestamptz
);
CREATE INDEX ON api_keys (user_id);

CREATE TABLE collections (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    owner_id bigint NOT NULL REFERENCES users,
    readers text[] NOT NULL DEFAULT '{}',
    writers text[] NOT NULL DEFAULT '{}',
    language text,
    -- Benchmarks and `ask --docs` keep collections that lists leave out.
    unlisted boolean NOT NULL DEFAULT false,
    change bigint NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- One way of cutting and embedding a collection. Search uses the active one.
CREATE TABLE generations (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    collection_id bigint NOT NULL REFERENCES collections ON DELETE CASCADE,
    state text NOT NULL CHECK (state IN ('building', 'active', 'retired')),
    model text NOT NULL,
    revision text NOT NULL,
    prompts jsonb NOT NULL,
    dimensions integer NOT NULL,
    chunker text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON generations (collection_id);
CREATE UNIQUE INDEX ON generations (collection_id, state) WHERE state <> 'retired';

-- `key` is what tables and indexes refer to, and `id` is what the outside sees.
-- `version`, `status`, `error` and `progress` describe the latest upload.
CREATE TABLE documents (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id uuid NOT NULL UNIQUE DEFAULT gen_random_uuid(),
    collection_id bigint NOT NULL REFERENCES collections ON DELETE CASCADE,
    name text COLLATE "C" NOT NULL,
    uploader_id bigint NOT NULL REFERENCES users,
    readers text[],
    metadata jsonb NOT NULL DEFAULT '{}',
    version integer NOT NULL DEFAULT 0,
    serving_version integer,
    status text NOT NULL DEFAULT 'queued'
        CHECK (status IN ('queued', 'parsing', 'embedding', 'ready', 'failed')),
    error jsonb,
    progress real NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (collection_id, name)
);
CREATE INDEX ON documents (collection_id, status);

-- The columns from `text` on are written once, by the parse step.
CREATE TABLE versions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    document_key bigint NOT NULL REFERENCES documents ON DELETE CASCADE,
    number integer NOT NULL,
    -- A record is a title and a text, as JSON; its name says nothing about its format.
    source text NOT NULL CHECK (source IN ('file', 'record')),
    sha256 bytea NOT NULL,
    size bigint NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    text text,
    title text,
    -- The file's name as words, which goes into each chunk's context.
    name text,
    layout bytea,
    parser text,
    warnings text[] NOT NULL DEFAULT '{}',
    UNIQUE (document_key, number)
);

CREATE FUNCTION refuse_new_text() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the text of version % is immutable, because citations point into it', OLD.id;
END $$;
CREATE TRIGGER text_is_immutable BEFORE UPDATE OF text ON versions
    FOR EACH ROW WHEN (OLD.text IS NOT NULL) EXECUTE FUNCTION refuse_new_text();

-- The uploaded bytes, in parts, so that neither an upload nor a download holds a whole file in memory.
CREATE TABLE originals (
    version_id bigint NOT NULL REFERENCES versions ON DELETE CASCADE,
    part integer NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (version_id, part)
);

-- `text` repeats the version's slice: cutting it from a long, compressed text at each search is slow.
CREATE TABLE chunks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    generation_id bigint NOT NULL REFERENCES generations ON DELETE CASCADE,
    document_key bigint NOT NULL,
    version_id bigint NOT NULL REFERENCES versions ON DELETE CASCADE,
    start_at integer NOT NULL,
    end_at integer NOT NULL,
    text text NOT NULL,
    context text NOT NULL,
    layout bytea NOT NULL,
    UNIQUE (version_id, generation_id, start_at),
    CHECK (char_length(text) = end_at - start_at)
);
CREATE INDEX ON chunks (generation_id, id);

-- `input_hash` covers the model and the embedded input, so an equal hash is a vector to reuse.
CREATE TABLE vectors (
    chunk_id bigint PRIMARY KEY REFERENCES chunks ON DELETE CASCADE,
    generation_id bigint NOT NULL,
    input_hash bytea NOT NULL,
    embedding vector NOT NULL
);
ALTER TABLE vectors ALTER embedding SET STORAGE MAIN;
CREATE INDEX ON vectors (generation_id, chunk_id);
CREATE INDEX ON vectors (input_hash);

-- What the indexes follow: each document's latest change. The row outlives a deleted document.
CREATE TABLE changes (
    document_key bigint PRIMARY KEY,
    collection_id bigint NOT NULL REFERENCES collections ON DELETE CASCADE,
    change bigint NOT NULL
);
CREATE INDEX ON changes (collection_id, change);

-- Work still to do; a finished job is deleted. While leased, `due_at` is the end of the lease.
CREATE TABLE jobs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL,
    version_id bigint REFERENCES versions ON DELETE CASCADE,
    payload jsonb NOT NULL DEFAULT '{}',
    bulk boolean NOT NULL DEFAULT false,
    attempts integer NOT NULL DEFAULT 0,
    last_error text,
    lease uuid,
    due_at timestamptz NOT NULL DEFAULT now(),
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (version_id, kind)
);
CREATE INDEX ON jobs (kind, bulk, due_at, id);
CREATE INDEX ON jobs (lease) WHERE lease IS NOT NULL;

-- Anything made from documents' text, such as an answer, is a derivation, and lists each version it saw.
-- It is hidden from whoever cannot read them all, and deleted with any of them.
CREATE TABLE derivations (
    id uuid PRIMARY KEY
);

CREATE TABLE sightings (
    derivation_id uuid NOT NULL REFERENCES derivations ON DELETE CASCADE,
    version_id bigint NOT NULL REFERENCES versions ON DELETE CASCADE,
    PRIMARY KEY (derivation_id, version_id)
);
CREATE INDEX ON sightings (version_id);

CREATE FUNCTION purge_derivation() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM derivations WHERE id = OLD.derivation_id;
    RETURN NULL;
END $$;
CREATE TRIGGER purge_with_source AFTER DELETE ON sightings FOR EACH ROW EXECUTE FUNCTION purge_derivation();

CREATE TABLE answers (
    id uuid PRIMARY KEY REFERENCES derivations ON DELETE CASCADE,
    asker_id bigint NOT NULL REFERENCES users,
    collection_id bigint NOT NULL REFERENCES collections ON DELETE CASCADE,
    answer jsonb NOT NULL,
    trace jsonb NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON answers (asker_id, collection_id, created_at);

-- Row-level security. Reads for a caller run as this role, which owns nothing and can only select.
-- Roles belong to the whole server, so another database may have made it, or be making it now.
DO $$
BEGIN
    IF to_regrole('citewell_caller') IS NULL THEN
        CREATE ROLE citewell_caller NOLOGIN;
    END IF;
EXCEPTION WHEN duplicate_object OR unique_violation THEN NULL;
END $$;
DO $$
BEGIN
    IF NOT pg_has_role('citewell_caller', 'SET') THEN
        GRANT citewell_caller TO CURRENT_USER;
    END IF;
END $$;

-- The identity of the transaction. Where none is set these are null, and no policy passes.
CREATE FUNCTION caller_id() RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
    RETURN nullif(current_setting('citewell.user_id', true), '')::bigint;
CREATE FUNCTION caller_is_admin() RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE
    RETURN nullif(current_setting('citewell.admin', true), '')::boolean;
CREATE FUNCTION caller_principals() RETURNS text[] LANGUAGE sql STABLE PARALLEL SAFE
    RETURN nullif(current_setting('citewell.principals', true), '')::text[];

GRANT SELECT ON collections, generations, documents, versions, originals, chunks, vectors, sightings, answers
    TO citewell_caller;
GRANT SELECT (id, name) ON users TO citewell_caller;

ALTER TABLE collections ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON collections FOR SELECT USING (
    caller_is_admin() OR owner_id = caller_id() OR (readers || writers) && caller_principals()
);

ALTER TABLE documents ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON documents FOR SELECT USING (
    (readers IS NULL OR caller_is_admin() OR uploader_id = caller_id() OR readers && caller_principals())
    AND EXISTS (SELECT FROM collections WHERE collections.id = collection_id)
);

ALTER TABLE generations ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON generations FOR SELECT
    USING (EXISTS (SELECT FROM collections WHERE collections.id = collection_id));

ALTER TABLE versions ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON versions FOR SELECT
    USING (EXISTS (SELECT FROM documents WHERE documents.key = document_key));

ALTER TABLE originals ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON originals FOR SELECT
    USING (EXISTS (SELECT FROM versions WHERE versions.id = version_id));

ALTER TABLE chunks ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON chunks FOR SELECT
    USING (EXISTS (SELECT FROM documents WHERE documents.key = document_key));

ALTER TABLE vectors ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON vectors FOR SELECT
    USING (EXISTS (SELECT FROM chunks WHERE chunks.id = chunk_id));

-- Sightings hold only ids, and have no policy: this test must see the ones that the caller cannot read.
CREATE FUNCTION caller_reads_all_seen_by(derivation uuid) RETURNS boolean LANGUAGE sql STABLE
    RETURN NOT EXISTS (
        SELECT FROM sightings
        WHERE derivation_id = derivation AND NOT EXISTS (SELECT FROM versions WHERE versions.id = version_id)
    );

ALTER TABLE answers ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON answers FOR SELECT USING (
    asker_id = caller_id()
    AND EXISTS (SELECT FROM collections WHERE collections.id = collection_id)
    AND caller_reads_all_seen_by(id)
);
