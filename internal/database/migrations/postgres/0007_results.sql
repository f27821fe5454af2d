-- listed: whoever the seal left out is in weir_places. announced: so are the winners and reserves, and receipts show it.
-- While telling is set, the rows after the ID in told have yet to have their result queued as a notice.
-- Times are in Unix milliseconds, and 0 is never. utc_offset is in seconds, and says how people read a deadline.
ALTER TABLE weir_draws ADD COLUMN listed integer NOT NULL DEFAULT 0;
ALTER TABLE weir_draws ADD COLUMN announced integer NOT NULL DEFAULT 0;
ALTER TABLE weir_draws ADD COLUMN telling integer NOT NULL DEFAULT 0;
ALTER TABLE weir_draws ADD COLUMN told bigint NOT NULL DEFAULT 0;
ALTER TABLE weir_draws ADD COLUMN accept_by bigint NOT NULL DEFAULT 0;
ALTER TABLE weir_draws ADD COLUMN accept_within bigint NOT NULL DEFAULT 0;
ALTER TABLE weir_draws ADD COLUMN utc_offset integer NOT NULL DEFAULT 0;
-- When a node was last known to be taking the winners' answers.
ALTER TABLE weir_draws ADD COLUMN served_at bigint NOT NULL DEFAULT 0;

-- The sealed entries.csv, in parts, so that it can be written again whoever has since been erased.
CREATE TABLE weir_lists (
    form   integer NOT NULL,
    part   integer NOT NULL,
    bytes  bytea NOT NULL,
    PRIMARY KEY (form, part)
);

-- Winners, reserves, and whoever was left out. A registration that is not here was not drawn.
-- untold_since is set while the SMS that gives a winner their deadline has yet to go.
CREATE TABLE weir_places (
    form         integer NOT NULL,
    reference    text COLLATE "C" NOT NULL,
    quota_group  text NOT NULL DEFAULT '',
    reserve      integer NOT NULL DEFAULT 0,
    outcome      text NOT NULL,
    accepted     integer NOT NULL DEFAULT 0,
    accept_by    bigint NOT NULL DEFAULT 0,
    untold_since bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (form, reference)
);
CREATE INDEX weir_places_reserves ON weir_places (form, quota_group, reserve) WHERE outcome = 'reserve';
CREATE INDEX weir_places_unanswered ON weir_places (form, accept_by) WHERE outcome = 'winner' AND accepted = 0;

-- The lines of changes.csv.
CREATE TABLE weir_place_changes (
    form           integer NOT NULL,
    number         integer NOT NULL,
    at             bigint NOT NULL,
    event          text NOT NULL,
    reference      text NOT NULL,
    quota_group    text NOT NULL,
    accept_by      bigint NOT NULL,
    accept_within  bigint NOT NULL,
    PRIMARY KEY (form, number)
);
