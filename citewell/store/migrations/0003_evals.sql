-- Suites of cases, their runs, people's ratings of answers, and one question put to many documents.

-- A suite is shared like a document, with its owner in the uploader's place. Its runs ask as the owner.
CREATE TABLE suites (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    collection_id bigint NOT NULL REFERENCES collections ON DELETE CASCADE,
    name text NOT NULL,
    kind text NOT NULL,
    owner_id bigint NOT NULL REFERENCES users,
    readers text[],
    options jsonb NOT NULL DEFAULT '{}',
    thresholds jsonb NOT NULL DEFAULT '{}',
    nightly jsonb,
    next_run_at timestamptz,
    baseline_id uuid,
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (collection_id, name)
);

-- A case drawn from a stored answer goes when that answer does, and `private_to` keeps it its asker's.
CREATE TABLE cases (
    id uuid PRIMARY KEY REFERENCES derivations ON DELETE CASCADE,
    suite_id uuid NOT NULL REFERENCES suites ON DELETE CASCADE,
    key text NOT NULL,
    position bigint GENERATED ALWAYS AS IDENTITY,
    origin text NOT NULL,
    body jsonb NOT NULL,
    answer_id uuid REFERENCES answers ON DELETE CASCADE,
    private_to bigint REFERENCES users,
    UNIQUE (suite_id, key)
);
CREATE INDEX ON cases (answer_id);

-- A case that a person wrote is about a document, not one version of it, so it outlives old versions.
CREATE FUNCTION follow_new_version() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE sightings SET version_id = NEW.id FROM versions old_version, cases
    WHERE old_version.document_key = NEW.document_key AND version_id = old_version.id
      AND cases.id = derivation_id AND cases.origin = 'given';
    RETURN NULL;
END $$;
CREATE TRIGGER cases_follow AFTER INSERT ON versions
    FOR EACH ROW WHEN (NEW.number > 1) EXECUTE FUNCTION follow_new_version();

-- A run holds figures, and never a question or a document's text.
CREATE TABLE runs (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    suite_id uuid NOT NULL REFERENCES suites ON DELETE CASCADE,
    trigger text NOT NULL CHECK (trigger IN ('manual', 'nightly')),
    status text NOT NULL DEFAULT 'queued' CHECK (status IN ('queued', 'running', 'done', 'failed')),
    done integer NOT NULL DEFAULT 0,
    total integer NOT NULL DEFAULT 0,
    arms text[] NOT NULL DEFAULT '{}',
    provenance jsonb NOT NULL DEFAULT '{}',
    notices text[] NOT NULL DEFAULT '{}',
    verdict jsonb,
    created_at timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz
);
CREATE INDEX ON runs (suite_id, created_at);
CREATE UNIQUE INDEX ON runs (suite_id) WHERE finished_at IS NULL;
ALTER TABLE suites ADD FOREIGN KEY (baseline_id) REFERENCES runs ON DELETE SET NULL;

-- The numbers of one case in one arm. They stay when its text goes, so a baseline can still be paired.
CREATE TABLE results (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run_id uuid NOT NULL REFERENCES runs ON DELETE CASCADE,
    case_key text NOT NULL,
    arm text NOT NULL,
    scores jsonb NOT NULL,
    UNIQUE (run_id, case_key, arm)
);

CREATE TABLE result_texts (
    id uuid PRIMARY KEY REFERENCES derivations ON DELETE CASCADE,
    result_id bigint NOT NULL UNIQUE REFERENCES results ON DELETE CASCADE,
    body jsonb NOT NULL,
    detail jsonb NOT NULL,
    answer_id uuid REFERENCES answers ON DELETE CASCADE,
    private_to bigint REFERENCES users
);
CREATE INDEX ON result_texts (answer_id);

CREATE FUNCTION drop_derivation() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM derivations WHERE id = OLD.id;
    RETURN NULL;
END $$;
CREATE TRIGGER tidy AFTER DELETE ON cases FOR EACH ROW EXECUTE FUNCTION drop_derivation();
CREATE TRIGGER tidy AFTER DELETE ON result_texts FOR EACH ROW EXECUTE FUNCTION drop_derivation();

CREATE TABLE feedback (
    answer_id uuid PRIMARY KEY REFERENCES answers ON DELETE CASCADE,
    rating text NOT NULL CHECK (rating IN ('up', 'down')),
    comment text NOT NULL,
    correction text NOT NULL,
    share boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON answers (collection_id, created_at);
CREATE INDEX ON answers (created_at);

-- `ask --each`. Like an answer, a survey is its asker's alone.
CREATE TABLE surveys (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    collection_id bigint NOT NULL REFERENCES collections ON DELETE CASCADE,
    asker_id bigint NOT NULL REFERENCES users,
    question text NOT NULL,
    options jsonb NOT NULL,
    error text,
    created_at timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz
);
CREATE INDEX ON surveys (asker_id, created_at);

CREATE TABLE survey_rows (
    survey_id uuid NOT NULL REFERENCES surveys ON DELETE CASCADE,
    document_key bigint NOT NULL REFERENCES documents ON DELETE CASCADE,
    asked boolean NOT NULL DEFAULT false,
    answer_id uuid REFERENCES answers ON DELETE SET NULL,
    error text,
    PRIMARY KEY (survey_id, document_key)
);
CREATE INDEX ON survey_rows (survey_id, document_key) WHERE NOT asked;
CREATE INDEX ON survey_rows (document_key);
CREATE INDEX ON survey_rows (answer_id);

GRANT SELECT ON suites, cases, runs, results, result_texts, feedback, surveys, survey_rows TO citewell_caller;

ALTER TABLE suites ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON suites FOR SELECT USING (
    (readers IS NULL OR caller_is_admin() OR owner_id = caller_id() OR readers && caller_principals())
    AND EXISTS (SELECT FROM collections WHERE collections.id = collection_id)
);

ALTER TABLE cases ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON cases FOR SELECT USING (
    (private_to IS NULL OR private_to = caller_id())
    AND EXISTS (SELECT FROM suites WHERE suites.id = suite_id)
    AND caller_reads_all_seen_by(id)
);

ALTER TABLE runs ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON runs FOR SELECT USING (EXISTS (SELECT FROM suites WHERE suites.id = suite_id));

ALTER TABLE results ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON results FOR SELECT USING (EXISTS (SELECT FROM runs WHERE runs.id = run_id));

ALTER TABLE result_texts ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON result_texts FOR SELECT USING (
    (private_to IS NULL OR private_to = caller_id())
    AND EXISTS (SELECT FROM results WHERE results.id = result_id)
    AND caller_reads_all_seen_by(id)
);

ALTER TABLE feedback ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON feedback FOR SELECT USING (EXISTS (SELECT FROM answers WHERE answers.id = answer_id));

ALTER TABLE surveys ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON surveys FOR SELECT
    USING (asker_id = caller_id() AND EXISTS (SELECT FROM collections WHERE collections.id = collection_id));

ALTER TABLE survey_rows ENABLE ROW LEVEL SECURITY;
CREATE POLICY readable ON survey_rows FOR SELECT USING (
    EXISTS (SELECT FROM surveys WHERE surveys.id = survey_id)
    AND EXISTS (SELECT FROM documents WHERE documents.key = document_key)
);
