-- Outside MCP servers, the tools that administrators approved, and the calls that askers approve.

CREATE TABLE tool_servers (
    name text COLLATE "C" PRIMARY KEY,
    url text,
    -- A name in CITEWELL_TOOL_COMMANDS. No command line is ever stored or taken from a request.
    command text,
    -- Encrypted, with a key that the database never holds.
    headers bytea,
    trusted boolean NOT NULL,
    error text,
    listed_at timestamptz,
    CHECK (num_nonnulls(url, command) = 1)
);

-- Definitions are `json`, which keeps a schema's parameters in their order.
CREATE TABLE outside_tools (
    server text COLLATE "C" NOT NULL REFERENCES tool_servers ON DELETE CASCADE,
    name text COLLATE "C" NOT NULL,
    definition json NOT NULL,
    fingerprint text NOT NULL,
    problem text,
    is_listed boolean NOT NULL DEFAULT true,
    approved json,
    -- It stays set if the server goes back to the approved definition.
    is_changed boolean NOT NULL DEFAULT false,
    users text[] NOT NULL DEFAULT '{}',
    read_only boolean NOT NULL DEFAULT false,
    state text NOT NULL GENERATED ALWAYS AS (
        CASE WHEN NOT is_listed THEN 'gone' WHEN problem IS NOT NULL THEN 'unusable'
             WHEN approved IS NULL THEN 'off' WHEN is_changed THEN 'changed' ELSE 'on' END) STORED,
    PRIMARY KEY (server, name)
);

-- What became of each proposed call. It holds no text of any document, and so outlives them: the arguments
-- and the result are in the answer's steps, which are hidden and purged with what they were written from.
CREATE TABLE actions (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    answer_id uuid NOT NULL REFERENCES answers ON DELETE CASCADE,
    step integer NOT NULL,
    tool text NOT NULL,
    description text NOT NULL,
    fingerprint text NOT NULL,
    read_only boolean NOT NULL,
    -- The question as it was typed, with its options, and the collections that it went to.
    asked jsonb NOT NULL,
    state text NOT NULL DEFAULT 'awaiting'
        CHECK (state IN ('awaiting', 'running', 'done', 'failed', 'unknown', 'rejected', 'withdrawn')),
    edited boolean NOT NULL DEFAULT false,
    expires_at timestamptz NOT NULL,
    -- One that is still `running` after this has lost its process.
    given_up_at timestamptz,
    -- The run went on from here, and its answer was stored.
    is_resumed boolean NOT NULL DEFAULT false,
    UNIQUE (answer_id, step)
);

GRANT SELECT ON actions TO citewell_caller;
ALTER TABLE actions ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON actions FOR SELECT USING (
    EXISTS (SELECT FROM answers WHERE answers.id = answer_id AND answers.asker_id = caller_id())
);
