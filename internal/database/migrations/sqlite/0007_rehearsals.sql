-- Workers take rehearsed work until the last of these times.
CREATE TABLE weir_rehearsals (
    form        integer PRIMARY KEY,
    expires_at  integer NOT NULL
) STRICT;

-- A rehearsal's codes have tables like the real ones, which nothing that reaches a gateway reads.
CREATE TABLE weir_rehearsal_sms_days (
    day   text PRIMARY KEY,
    used  integer NOT NULL
) STRICT;

CREATE TABLE weir_rehearsal_codes (
    holder       text PRIMARY KEY,
    sealed       blob,
    sends        integer NOT NULL,
    guesses      integer NOT NULL,
    sent_at      integer NOT NULL,
    expires_at   integer NOT NULL,
    undelivered  integer NOT NULL
) STRICT;
CREATE INDEX weir_rehearsal_codes_forgotten ON weir_rehearsal_codes (max(sent_at + 3600000, expires_at));

CREATE TABLE weir_rehearsal_letters (
    name       text PRIMARY KEY,
    late       integer NOT NULL,
    holder     text NOT NULL,
    number     text NOT NULL,
    sealed     blob,
    state      text NOT NULL,
    place      integer NOT NULL,
    posted_at  integer NOT NULL,
    due_at     integer NOT NULL,
    claims     integer NOT NULL,
    failures   integer NOT NULL
) STRICT;
CREATE INDEX weir_rehearsal_letters_waiting ON weir_rehearsal_letters (late, place) WHERE state = 'waiting';
CREATE INDEX weir_rehearsal_letters_done ON weir_rehearsal_letters (state, due_at) WHERE state <> 'waiting';
CREATE INDEX weir_rehearsal_letters_number ON weir_rehearsal_letters (number) WHERE number <> '';

CREATE TABLE weir_rehearsal_sms_queue (
    state  text NOT NULL
) STRICT;
INSERT INTO weir_rehearsal_sms_queue VALUES ('{}');

-- The latest codes that the sink has taken, encrypted.
CREATE TABLE weir_rehearsal_inbox (
    place   integer PRIMARY KEY,
    sealed  blob NOT NULL
) STRICT;
