-- also_unique names a form's further unique values. Its rows up to the ID in screened have been compared by them.
ALTER TABLE weir_forms ADD COLUMN also_unique text NOT NULL DEFAULT '', ADD COLUMN screened bigint NOT NULL DEFAULT 0;

-- A clash leaves a claim whose subject has no registration. A rush looks for such subjects in this small index.
CREATE INDEX weir_registrations_contested ON weir_registrations (subject) WHERE rival <> '';

-- After a night of late codes, most rows with a rival value are unconfirmed. Listing the claims must not read those.
CREATE INDEX weir_registrations_claims ON weir_registrations (form, id)
    WHERE rival <> '' AND status NOT IN ('unconfirmed', 'withdrawn');

-- Which row last held each value, by a digest of the value.
CREATE TABLE weir_values (
    digest  bigint PRIMARY KEY,
    form    integer NOT NULL,
    holder  bigint NOT NULL
);
CREATE INDEX weir_values_holder ON weir_values (holder);

-- A short number can be found from its digest, so the digest is erased with the row.
CREATE FUNCTION weir_values_erase() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    DELETE FROM weir_values WHERE holder = old.id;
    RETURN NULL;
END
$$;
CREATE TRIGGER weir_values_erase AFTER DELETE ON weir_registrations
    FOR EACH ROW WHEN (old.form > 0) EXECUTE FUNCTION weir_values_erase();

-- Rows commit out of the order of their IDs. Each insert shares a lock from before it draws an ID until it commits,
-- so whoever has that lock alone sees every row up to the last. The first key is "weir" in ASCII.
CREATE FUNCTION weir_inserting() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(2003134834, 1);
    RETURN NULL;
END
$$;
CREATE TRIGGER weir_inserting BEFORE INSERT ON weir_registrations FOR EACH STATEMENT EXECUTE FUNCTION weir_inserting();

-- New inserts queue behind this, so it gives up if one that is under way is slow.
CREATE FUNCTION weir_last_row() RETURNS bigint LANGUAGE plpgsql SET lock_timeout = '500ms' AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(2003134834, 1);
    RETURN (SELECT coalesce(max(id), 0) FROM weir_registrations);
END
$$;
