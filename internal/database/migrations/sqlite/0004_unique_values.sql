-- also_unique names a form's further unique values. Its rows up to the ID in screened have been compared by them.
ALTER TABLE weir_forms ADD COLUMN also_unique text NOT NULL DEFAULT '';
ALTER TABLE weir_forms ADD COLUMN screened integer NOT NULL DEFAULT 0;

-- A clash leaves a claim whose subject has no registration. A rush looks for such subjects in this small index.
CREATE INDEX weir_registrations_contested ON weir_registrations (subject) WHERE rival <> '';

-- After a night of late codes, most rows with a rival value are unconfirmed. Listing the claims must not read those.
CREATE INDEX weir_registrations_claims ON weir_registrations (form, id)
    WHERE rival <> '' AND status NOT IN ('unconfirmed', 'withdrawn');

-- Which row last held each value, by a digest of the value.
CREATE TABLE weir_values (
    digest  integer PRIMARY KEY,
    form    integer NOT NULL,
    holder  integer NOT NULL
) STRICT;
CREATE INDEX weir_values_holder ON weir_values (holder);

-- A short number can be found from its digest, so the digest is erased with the row.
CREATE TRIGGER weir_values_erase AFTER DELETE ON weir_registrations WHEN old.form > 0
BEGIN
    DELETE FROM weir_values WHERE holder = old.id;
END;
