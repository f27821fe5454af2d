-- earlier is how far a row had come before it went through its steps again. decided marks a verdict of the staff's.
ALTER TABLE weir_registrations ADD COLUMN earlier text NOT NULL DEFAULT '', ADD COLUMN decided boolean NOT NULL DEFAULT false;

-- Who changed what. changes is a JSON list of answers, before and after.
CREATE TABLE weir_history (
    id            bigint GENERATED ALWAYS AS IDENTITY,
    registration  bigint NOT NULL,
    at            bigint NOT NULL,
    actor         text NOT NULL,
    action        text NOT NULL,
    was           text NOT NULL,
    status        text NOT NULL,
    reason        text NOT NULL,
    changes       text NOT NULL,
    PRIMARY KEY (registration, id)
);
CREATE INDEX weir_history_unconfirmed ON weir_history (registration) WHERE status = 'unconfirmed';

-- Who is still to be told what. The number and the words are looked up when the SMS goes.
CREATE TABLE weir_notices (
    form          integer NOT NULL,
    bulk          integer NOT NULL,
    registration  bigint NOT NULL,
    kind          text COLLATE "C" NOT NULL,
    PRIMARY KEY (form, bulk, registration, kind)
);

-- The rows whose change has yet to be published to the operator's own systems.
CREATE TABLE weir_updates (
    form          integer NOT NULL,
    registration  bigint NOT NULL,
    PRIMARY KEY (form, registration)
);

-- When answers are erased. 0 is never.
CREATE TABLE weir_retention (
    form      integer PRIMARY KEY,
    losers    bigint NOT NULL,
    everyone  bigint NOT NULL,
    swept_at  bigint NOT NULL
);

-- How often each block of 1,024 IDs has changed, so that counting reads only those that have.
-- A statement adds rows and updates none, so writers never wait for each other here. Nodes merge the rows later.
CREATE TABLE weir_blocks (
    form     integer NOT NULL,
    block    bigint NOT NULL,
    changes  bigint NOT NULL
);
-- Without a key, a table that is published for logical replication would refuse deletions.
ALTER TABLE weir_blocks REPLICA IDENTITY FULL;
INSERT INTO weir_blocks
    SELECT id, block, 1 FROM weir_forms, generate_series(0, (SELECT max(id) FROM weir_registrations) / 1024) AS block;

CREATE FUNCTION weir_note_blocks() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO weir_blocks SELECT DISTINCT form, id / 1024, 1 FROM changed WHERE form > 0;
    RETURN NULL;
END
$$;

CREATE TRIGGER weir_blocks_insert AFTER INSERT ON weir_registrations
    REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION weir_note_blocks();
CREATE TRIGGER weir_blocks_update AFTER UPDATE ON weir_registrations
    REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION weir_note_blocks();
CREATE TRIGGER weir_blocks_delete AFTER DELETE ON weir_registrations
    REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION weir_note_blocks();
