CREATE TABLE weir_forms (
    id         integer PRIMARY KEY,
    name       text NOT NULL UNIQUE,
    unique_by  text NOT NULL
) STRICT;

CREATE TABLE weir_registrations (
    id           integer PRIMARY KEY AUTOINCREMENT,
    received_at  integer NOT NULL,
    form         integer NOT NULL,
    reference    text NOT NULL,
    subject      text NOT NULL,
    rival        text NOT NULL,
    request_key  text,
    solution     text,
    status       text NOT NULL,
    language     text NOT NULL,
    answers      text NOT NULL
) STRICT;

CREATE UNIQUE INDEX weir_registrations_reference ON weir_registrations (reference);
CREATE UNIQUE INDEX weir_registrations_subject ON weir_registrations (subject, form, rival);
CREATE UNIQUE INDEX weir_registrations_request_key ON weir_registrations (request_key) WHERE request_key IS NOT NULL;
CREATE UNIQUE INDEX weir_registrations_solution ON weir_registrations (solution) WHERE solution IS NOT NULL;
CREATE INDEX weir_registrations_rivals ON weir_registrations (form, id) WHERE rival <> '';
