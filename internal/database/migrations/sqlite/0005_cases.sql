-- earlier is how far a row had come before it went through its steps again. decided marks a verdict of the staff's.
ALTER TABLE weir_registrations ADD COLUMN earlier text NOT NULL DEFAULT '';
ALTER TABLE weir_registrations ADD COLUMN decided integer NOT NULL DEFAULT 0;

-- Who changed what. changes is a JSON list of answers, before and after.
CREATE TABLE weir_history (
    id            integer PRIMARY KEY,
    registration  integer NOT NULL,
    at            integer NOT NULL,
    actor         text NOT NULL,
    action        text NOT NULL,
    was           text NOT NULL,
    status        text NOT NULL,
    reason        text NOT NULL,
    changes       text NOT NULL
) STRICT;
CREATE INDEX weir_history_registration ON weir_history (registration);
CREATE INDEX weir_history_unconfirmed ON weir_history (registration) WHERE status = 'unconfirmed';

-- Who is still to be told what. The number and the words are looked up when the SMS goes.
CREATE TABLE weir_notices (
    form          integer NOT NULL,
    bulk          integer NOT NULL,
    registration  integer NOT NULL,
    kind          text NOT NULL,
    PRIMARY KEY (form, bulk, registration, kind)
) STRICT, WITHOUT ROWID;

-- The rows whose change has yet to be published to the operator's own systems.
CREATE TABLE weir_updates (
    form          integer NOT NULL,
    registration  integer NOT NULL,
    PRIMARY KEY (form, registration)
) STRICT, WITHOUT ROWID;

-- When answers are erased. 0 is never.
CREATE TABLE weir_retention (
    form      integer PRIMARY KEY,
    losers    integer NOT NULL,
    everyone  integer NOT NULL,
    swept_at  integer NOT NULL
) STRICT;

-- How often each block of 1,024 IDs has changed, so that counting reads only those that have.
-- New rows need no trigger, as their IDs are committed in order.
CREATE TABLE weir_blocks (
    form     integer NOT NULL,
    block    integer NOT NULL,
    changes  integer NOT NULL,
    PRIMARY KEY (form, block)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER weir_blocks_update AFTER UPDATE OF rival, status, answers ON weir_registrations
BEGIN
    INSERT INTO weir_blocks VALUES (old.form, old.id / 1024, 1) ON CONFLICT DO UPDATE SET changes = changes + 1;
END;

CREATE TRIGGER weir_blocks_delete AFTER DELETE ON weir_registrations WHEN old.form > 0
BEGIN
    INSERT INTO weir_blocks VALUES (old.form, old.id / 1024, 1) ON CONFLICT DO UPDATE SET changes = changes + 1;
END;
