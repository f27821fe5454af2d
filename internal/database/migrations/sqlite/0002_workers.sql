-- run counts how often a row has entered its steps, so that a job of an earlier run changes nothing.
ALTER TABLE weir_registrations ADD COLUMN run integer NOT NULL DEFAULT 0;
ALTER TABLE weir_registrations ADD COLUMN reason text NOT NULL DEFAULT '';

CREATE TABLE weir_workers (
    id          text PRIMARY KEY,
    expires_at  integer NOT NULL,
    slots       text NOT NULL
) STRICT;

CREATE TABLE weir_sms_days (
    day   text PRIMARY KEY,
    used  integer NOT NULL
) STRICT;

CREATE TABLE weir_codes (
    holder       text PRIMARY KEY,
    sealed       blob,
    sends        integer NOT NULL DEFAULT 0,
    guesses      integer NOT NULL DEFAULT 0,
    sent_at      integer NOT NULL DEFAULT 0,
    expires_at   integer NOT NULL DEFAULT 0,
    undelivered  integer NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX weir_codes_sent_at ON weir_codes (sent_at);

CREATE TABLE weir_draws (
    form  integer PRIMARY KEY,
    seal  text NOT NULL DEFAULT '',
    draw  text NOT NULL DEFAULT ''
) STRICT;
