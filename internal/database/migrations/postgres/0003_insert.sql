-- A function keeps its plan in the server's session, which a named statement cannot do behind a pooler.
-- It returns the references of the rows that it inserted.
CREATE FUNCTION weir_insert(bigint[], integer[], text[], text[], text[], text[], text[], text[], text[]) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    stored text;
BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    WITH inserted AS (
        INSERT INTO weir_registrations (received_at, form, reference, subject, rival, request_key, solution, status, language, answers)
        SELECT received_at, form, reference, subject, rival, nullif(request_key, ''), nullif(solution, ''), 'received', language, answers
        FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9) AS batch (received_at, form, reference, subject, rival, request_key, solution, language, answers)
        WHERE form <> ALL (ARRAY(SELECT form FROM weir_draws)) -- a list that was closed a moment ago
        ON CONFLICT DO NOTHING
        RETURNING reference
    )
    SELECT coalesce(string_agg(reference, ' '), '') INTO stored FROM inserted;
    RETURN stored;
END
$$;
