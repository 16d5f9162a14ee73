-- Readers that a person gives a source's document outlast changes to the source's own.

-- `left_readers` are the document's as its source last left them, so any others were given by hand since.
-- `hand_readers` are those last found so, or inherited, and they limit whatever the source gives later.
ALTER TABLE documents ADD left_readers text[], ADD hand_readers text[];

UPDATE documents d
SET left_readers = CASE WHEN given_readers = '{unsettled}' THEN readers ELSE given_readers END
FROM source_items i WHERE d.key = i.document_key;

-- False from when a listing leaves an item out, or its source is led elsewhere, until a listing holds it again.
ALTER TABLE source_items ADD is_listed boolean NOT NULL DEFAULT true;

-- A source looks for each new file's bytes among those it has, to follow renames and copies.
CREATE INDEX ON versions (sha256);
