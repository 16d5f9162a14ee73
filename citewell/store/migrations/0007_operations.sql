-- Single sign-on, the audit log, retention and tracing.

-- An identity provider's user is known by issuer and subject, because names can be changed and reused.
-- `claims_at` is when the token that last set their groups was issued.
ALTER TABLE users ADD COLUMN issuer text, ADD COLUMN subject text, ADD COLUMN claims_at timestamptz;
CREATE UNIQUE INDEX ON users (issuer, subject);

CREATE TABLE audit_log (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT now(),
    request_id text NOT NULL,
    actor text,
    key_id text,
    address text,
    method text NOT NULL,
    path text NOT NULL,
    status integer NOT NULL,
    details jsonb NOT NULL
);
CREATE INDEX ON audit_log (actor, id);
CREATE INDEX ON audit_log USING brin (at);

-- A trace can expire before its answer does.
ALTER TABLE answers ALTER trace DROP NOT NULL;

-- The W3C trace context of the request that caused the job.
ALTER TABLE jobs ADD COLUMN traceparent text;

-- Each worker reports in whenever it sweeps.
CREATE TABLE workers (
    name text PRIMARY KEY,
    queues text[] NOT NULL,
    seen_at timestamptz NOT NULL DEFAULT now()
);
