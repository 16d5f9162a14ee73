-- Browsers that are signed in, and the one-time links that sign one in. Only hashes are stored.

-- A row that was opened with a key has that key's scopes and ends with it. Single sign-on has no key.
CREATE TABLE sessions (
    sha256 bytea PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('cookie', 'link')),
    user_id bigint NOT NULL REFERENCES users,
    key_id uuid REFERENCES api_keys ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON sessions (key_id);
CREATE INDEX ON sessions (expires_at);
