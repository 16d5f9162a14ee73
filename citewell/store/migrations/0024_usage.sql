-- Usage and daily budgets, and the names of what audit entries are about.

-- One row for each question, and for each other request or turn of a job that called an LLM. It holds no text
-- and no time of day. It refers to no answer and to no collection's row, so no delete gives tokens back.
CREATE TABLE usage (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    day date NOT NULL,
    user_id bigint NOT NULL REFERENCES users,
    collection text,
    -- Null for what is no question.
    outcome text CHECK (outcome IN ('answered', 'declined', 'stopped', 'failed')),
    prompt_tokens bigint NOT NULL,
    completion_tokens bigint NOT NULL,
    estimated_tokens bigint NOT NULL,
    seconds double precision NOT NULL
);
CREATE INDEX ON usage (user_id, day);
CREATE INDEX ON usage (day);

GRANT SELECT ON usage TO citewell_caller;
ALTER TABLE usage ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON usage FOR SELECT USING (caller_is_admin() OR user_id = caller_id());

-- Null leaves it to the server's setting.
ALTER TABLE users ADD daily_tokens bigint CHECK (daily_tokens >= 0);

-- What the ids in an entry's path were called at the time.
ALTER TABLE audit_log ADD subject text;
