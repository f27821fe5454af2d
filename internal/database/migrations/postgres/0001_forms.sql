CREATE TABLE weir_forms (
    id         integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name       text NOT NULL UNIQUE,
    unique_by  text NOT NULL
);

-- form is no foreign key: checking one would lock the same row in every batch.
-- id has a plain index, as ON CONFLICT probes every unique one for each row.
CREATE TABLE weir_registrations (
    id           bigint GENERATED ALWAYS AS IDENTITY,
    received_at  bigint NOT NULL,
    form         integer NOT NULL,
    reference    text COLLATE "C" PRIMARY KEY,
    subject      text COLLATE "C" NOT NULL,
    rival        text COLLATE "C" NOT NULL,
    request_key  text COLLATE "C",
    solution     text COLLATE "C",
    status       text NOT NULL,
    language     text NOT NULL,
    answers      text NOT NULL
);

CREATE INDEX weir_registrations_id ON weir_registrations (id);
CREATE UNIQUE INDEX weir_registrations_subject ON weir_registrations (subject, form, rival);
CREATE UNIQUE INDEX weir_registrations_request_key ON weir_registrations (request_key) WHERE request_key IS NOT NULL;
CREATE UNIQUE INDEX weir_registrations_solution ON weir_registrations (solution) WHERE solution IS NOT NULL;
CREATE INDEX weir_registrations_rivals ON weir_registrations (form, id) WHERE rival <> '';
