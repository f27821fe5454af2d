-- Workers take rehearsed work until the last of these times.
CREATE TABLE weir_rehearsals (
    form        integer PRIMARY KEY,
    expires_at  bigint NOT NULL
);

-- A rehearsal's codes have tables like the real ones, which nothing that reaches a gateway reads.
CREATE TABLE weir_rehearsal_sms_days (LIKE weir_sms_days INCLUDING ALL);
CREATE TABLE weir_rehearsal_codes (LIKE weir_codes INCLUDING ALL);
CREATE TABLE weir_rehearsal_letters (LIKE weir_letters INCLUDING ALL);
CREATE TABLE weir_rehearsal_sms_queue (LIKE weir_sms_queue INCLUDING ALL);
ALTER TABLE weir_rehearsal_sms_queue REPLICA IDENTITY FULL;
INSERT INTO weir_rehearsal_sms_queue VALUES ('{}');

-- The latest codes that the sink has taken, encrypted.
CREATE TABLE weir_rehearsal_inbox (
    place   bigint PRIMARY KEY,
    sealed  bytea NOT NULL
);
