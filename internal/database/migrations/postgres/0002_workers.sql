-- run counts how often a row has entered its steps, so that a job of an earlier run changes nothing.
ALTER TABLE weir_registrations ADD COLUMN run integer NOT NULL DEFAULT 0, ADD COLUMN reason text NOT NULL DEFAULT '';

CREATE TABLE weir_workers (
    id          text PRIMARY KEY,
    expires_at  bigint NOT NULL,
    slots       text NOT NULL
);

CREATE TABLE weir_sms_days (
    day   text PRIMARY KEY,
    used  bigint NOT NULL
);

CREATE TABLE weir_codes (
    holder       text COLLATE "C" PRIMARY KEY,
    sealed       bytea,
    sends        integer NOT NULL DEFAULT 0,
    guesses      integer NOT NULL DEFAULT 0,
    sent_at      bigint NOT NULL DEFAULT 0,
    expires_at   bigint NOT NULL DEFAULT 0,
    undelivered  boolean NOT NULL DEFAULT false
);
CREATE INDEX weir_codes_sent_at ON weir_codes (sent_at);

CREATE TABLE weir_draws (
    form  integer PRIMARY KEY,
    seal  text NOT NULL DEFAULT '',
    draw  text NOT NULL DEFAULT ''
);
