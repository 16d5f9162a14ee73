-- The settings in which a collection differs from the defaults. They are in its row, which every search reads.
ALTER TABLE collections ADD settings jsonb NOT NULL DEFAULT '{}';
