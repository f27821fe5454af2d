openapi: 3.1.0
info:
  title: Weir admin API
  version: "1"
  description: >-
    Served on the admin listener only. Every call needs the admin token, which is an operator's, or that of an account. "x-role" is the
    least role that may use it, of viewer, helpdesk, caseworker and operator. A part whose feature is not configured answers 404.
    Errors are application/problem+json, with the cause in "detail": 400 for a mistake, 401 without the token, 403 for a
    lesser role or a cross-site request, 404, 409 for a conflict, and 503 when storage fails.
security: [{token: []}]
paths:
  /api/overview:
    get:
      x-role: viewer
      summary: The fleet, its last ten minutes of metrics, its rules, its heaviest clients and its bans
      parameters: [{name: after, in: query, schema: {type: integer}, description: Leave out the points up to this "at".}]
      responses: {"200": {description: The overview, content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}}, default: &problem {$ref: "#/components/responses/Problem"}}
  /api/calls:
    get:
      x-role: viewer
      summary: The calls that this node's configuration offers, and the caller may use
      responses: {"200": {description: Each call's method and path, content: {application/json: {schema: {type: array, items: {type: string}}}}}, default: *problem}
  /api/audit:
    get:
      x-role: operator
      summary: The last 200 audited calls, newest first
      description: >-
        A command is recorded under its system user. The log leaves out consumers' outcomes and references that were not found.
        It also leaves out one person's repeats of a forbidden call, or of a viewer's call, beyond 100 and then 30 an hour.
      parameters: [{name: search, in: query, schema: {type: string}, description: "Only those with this name, reference or word."}]
      responses: {"200": {description: The entries, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}}}}, default: *problem}
  /api/me:
    get:
      x-role: viewer
      summary: Whose token this is
      responses: &caller {"200": {description: The caller, content: {application/json: {schema: {$ref: "#/components/schemas/Staff"}}}}, default: *problem}
  /api/sign-in:
    post: {x-role: viewer, summary: Exchange a token for a session that does the same for up to seven days, responses: *caller}
  /api/sign-out:
    post: {x-role: viewer, summary: Void the session that makes this call; a token works until it is revoked, responses: *caller}
  /api/staff:
    get:
      x-role: operator
      summary: The accounts
      responses: {"200": {description: The accounts, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Staff"}}}}}, default: *problem}
    post:
      x-role: operator
      summary: Make an account; only this reply has its token
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Staff"}, example: {name: desk-1, role: helpdesk}}}}
      responses: {"201": {description: The account, content: {application/json: {schema: {$ref: "#/components/schemas/Staff"}}}}, default: *problem}
  /api/staff/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string}}]
    delete: {x-role: operator, summary: Revoke an account, responses: *caller}
  /api/rules/{rule}/mode:
    parameters: [{name: rule, in: path, required: true, schema: &text {type: string}}]
    put:
      x-role: operator
      summary: Switch a rule between shadow and enforcing, on every node
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [shadow], properties: {shadow: &flag {type: boolean}}}, example: {shadow: true}}}}
      responses: &done {"200": {description: Done, content: {application/json: {schema: {type: object, additionalProperties: false}}}}, default: *problem}
  /api/clients/lookup:
    post:
      x-role: operator
      summary: Where a client stands under a rule; spends nothing
      requestBody: &who {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Who"}, example: {rule: visitors, client: 192.0.2.1}}}}
      responses: &standing {"200": {description: Its standing under each plan, content: {application/json: {schema: {$ref: "#/components/schemas/Client"}}}}, default: *problem}
  /api/clients/reset:
    post:
      x-role: operator
      summary: Give a client its whole allowance under a rule, and end that rule's own ban
      requestBody: *who
      responses: *standing
  /api/bans:
    post:
      x-role: operator
      summary: Ban an address or range everywhere, or a key under one rule; a longer ban of it is kept
      requestBody:
        required: true
        content:
          application/json:
            schema: {allOf: [{$ref: "#/components/schemas/Who"}, {properties: {for: {type: string, default: 1h}}}]}
            example: {client: 198.51.100.0/24, for: 1h}
      responses: {"200": {description: The ban, content: {application/json: {schema: {$ref: "#/components/schemas/Ban"}}}}, default: *problem}
  /api/bans/{ban}:
    parameters: [{name: ban, in: path, required: true, schema: *text}]
    delete:
      x-role: operator
      summary: Lift a ban
      responses:
        "200": {description: What still bans the client, content: {application/json: {schema: {type: object, additionalProperties: false, properties: {exempt: *flag, banned_as: *text, banned_until: *text}}}}}
        default: *problem
  /api/keys:
    get:
      x-role: helpdesk
      summary: Issued API keys, newest first, 200 at a time
      parameters:
        - {name: account, in: query, schema: *text}
        - &nextPage {name: after, in: query, schema: {type: integer}, description: The "next" that the same node gave last.}
      responses: {"200": {description: A page, content: {application/json: {schema: {type: object, additionalProperties: false, required: [keys], properties: {keys: {type: array, items: {$ref: "#/components/schemas/Key"}}, next: {type: integer}}}}}}, default: *problem}
    post:
      x-role: operator
      summary: Issue an API key, and make its account if that is new; 409 if the account has another plan
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [account]
              properties: {account: *text, plan: *text, label: *text, expires: {type: string, format: date-time}, expires_in: *text}
            example: {account: acme, label: production, expires_in: 90d}
      responses: {"201": {description: "The key, which is in no later reply", content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/Key"}, {required: [key]}]}}}}, default: *problem}
  /api/keys/{key}:
    parameters: [{name: key, in: path, required: true, schema: *text, description: The key's id.}]
    delete:
      x-role: operator
      summary: Revoke an API key on every node
      responses: {"200": {description: The key, content: {application/json: {schema: {$ref: "#/components/schemas/Key"}}}}, default: *problem}
  /api/accounts:
    get:
      x-role: helpdesk
      summary: The accounts of API keys, newest first, 200 at a time
      parameters: [{name: containing, in: query, schema: *text, description: Part of the name.}, *nextPage]
      responses: {"200": {description: A page, content: {application/json: {schema: {type: object, additionalProperties: false, required: [accounts], properties: {accounts: {type: array, items: {$ref: "#/components/schemas/KeyAccount"}}, next: {type: integer}}}}}}, default: *problem}
  /api/accounts/{account}:
    parameters: [{name: account, in: path, required: true, schema: *text}]
    get:
      x-role: helpdesk
      summary: One account
      responses: &keyAccount {"200": {description: The account, content: {application/json: {schema: {$ref: "#/components/schemas/KeyAccount"}}}}, default: *problem}
    patch:
      x-role: operator
      summary: Change what is given of an account's plan, own rates and freedom from limits
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties: {plan: *text, unlimited: *flag, rates: {type: object, additionalProperties: *text, description: "All of its own rates, by the limit's name."}}
            example: {unlimited: true}
      responses: *keyAccount
  /api/plans:
    get:
      x-role: helpdesk
      summary: The plans that an account can have, and the limits under which it can have its own rate
      responses: {"200": {description: Their names, content: {application/json: {schema: {type: object, additionalProperties: false, properties: {plans: {type: array, items: *text}, limits: {type: array, items: *text}}}}}}, default: *problem}
  /api/usage:
    get:
      x-role: operator
      summary: The use of issued keys on every node, by account and UTC day
      parameters:
        - {name: from, in: query, schema: {type: string, format: date}, description: The default is the first day of the month of "to".}
        - {name: to, in: query, schema: {type: string, format: date}, description: The last day. The default is today.}
        - {name: account, in: query, schema: *text}
        - {name: format, in: query, schema: {enum: [json, csv], default: json}}
      responses:
        "200":
          description: A row for each account and day with use
          content:
            text/csv: {schema: *text}
            application/json:
              schema:
                type: object
                additionalProperties: false
                properties:
                  usage:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      properties: {day: *text, account: *text, requests: {type: integer}, spent: {type: object, additionalProperties: {type: integer}}}
        default: *problem
  /api/simulate:
    post:
      x-role: viewer
      summary: Simulate the night; changes nothing
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [people, capacity]
              properties:
                people: {type: integer, minimum: 1, maximum: 2000000}
                capacity: {type: number, description: The server's requests a second.}
                defences: {type: array, items: {enum: [cdn, queue, idempotency, room, limits, challenge, pooler]}}
            example: {people: 2000, capacity: 1, defences: [room, queue]}
      responses: {"200": {description: The report, content: {application/json: {schema: {$ref: "#/components/schemas/Simulation"}}}}, default: *problem}

  /api/rooms:
    get:
      x-role: viewer
      summary: Every room
      responses: {"200": {description: The rooms, content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Room"}}}}}, default: *problem}
  /api/rooms/{room}:
    parameters: &room [{name: room, in: path, required: true, schema: *text}]
    get:
      x-role: viewer
      summary: One room
      responses: &roomState {"200": {description: The room, content: {application/json: {schema: {$ref: "#/components/schemas/Room"}}}}, default: *problem}
    patch:
      x-role: operator
      summary: Override the capacity, the opening or the closing, until the file changes that setting
      requestBody:
        required: true
        description: Null goes back to the file's value. A time is RFC 3339, "now" or "none".
        content: {application/json: {schema: {type: object, properties: {capacity: {type: [integer, "null"]}, opens: &moment {type: [string, "null"]}, closes: *moment}}, example: {capacity: 5000, closes: none}}}
      responses: *roomState
  /api/rooms/{room}/message:
    parameters: *room
    put:
      x-role: operator
      summary: Show everyone waiting a message, as one text or one for each language
      description: Up to 500 characters. A language that is left out gets another's text.
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [message], properties: {message: {type: [string, object], additionalProperties: *text}}}, example: {message: {en: Only standing places are left., fr: Il ne reste que des places debout.}}}}}
      responses: *roomState
    delete: {x-role: operator, summary: Remove the message, responses: *roomState}
  /api/rooms/{room}/sold-out:
    parameters: *room
    post: {x-role: operator, summary: End the line and tell those waiting; those inside can finish, responses: *roomState}
  /api/rooms/{room}/reopen:
    parameters: *room
    post: {x-role: operator, summary: Undo sold-out; everyone has their place again, responses: *roomState}
  /api/rooms/{room}/pause:
    parameters: *room
    post: {x-role: operator, summary: Stop admitting; people can still join, responses: *roomState}
  /api/rooms/{room}/resume:
    parameters: *room
    post: {x-role: operator, summary: Admit again, responses: *roomState}
  /api/rooms/{room}/rate:
    parameters: *room
    post:
      x-role: operator
      summary: Change the rate of admission
      description: The rate gets its default burst. It overrides a room that finds its own rate too.
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [admit], properties: {admit: *text}}, example: {admit: 300/1m}}}}
      responses: *roomState
    delete: {x-role: operator, summary: Go back to the file's rate, responses: *roomState}
  /api/rooms/{room}/reset:
    parameters: *room
    post: {x-role: operator, summary: Void every ticket and pass; invitations and an operator's other changes stay, responses: *roomState}
  /api/rooms/{room}/release:
    parameters: *room
    post:
      x-role: operator
      summary: Give up the places and seats of some tickets, as a rehearsal does with its own
      requestBody: {content: {application/json: {schema: {type: object, properties: {line: {type: integer}, numbers: {type: array, maxItems: 20000, items: {type: integer}}}}, example: {line: 1, numbers: [7]}}}}
      responses: *roomState
  /api/rooms/{room}/invitations:
    parameters: *room
    post:
      x-role: operator
      summary: Make an invitation that skips the line
      description: Add its query to any link into the room, or send its token as Weir-Ticket. All its holders share one pass's allowance.
      requestBody: {content: {application/json: {schema: {type: object, properties: {valid_for: {type: string, default: 24h}, single_use: {type: boolean, default: false}}}, example: {valid_for: 2h, single_use: true}}}}
      responses:
        "200": {description: The invitation, content: {application/json: {schema: {type: object, additionalProperties: false, properties: {id: *text, token: *text, query: *text, expires: &time {type: string, format: date-time}, single_use: {type: boolean}}}}}}
        default: *problem
    get:
      x-role: operator
      summary: The latest 100 invitations that have yet to expire
      responses:
        "200": {description: The invitations, content: {application/json: {schema: {type: array, items: {type: object, additionalProperties: false, properties: {id: *text, made: *time, expires: *time, single_use: {type: boolean}, used: {type: boolean}, revoked: {type: boolean}}}}}}}
        default: *problem
  /api/rooms/{room}/invitations/{invitation}:
    parameters: [{name: room, in: path, required: true, schema: *text}, {name: invitation, in: path, required: true, schema: *text, description: Its id or its token.}]
    delete: {x-role: operator, summary: Revoke an invitation, responses: *roomState}

  /api/forms/{form}:
    parameters: &onlyForm [&form {name: form, in: path, required: true, schema: *text}]
    get:
      x-role: viewer
      summary: Count a form's rows
      responses:
        "200": {description: The counts, content: {application/json: {schema: {type: object, additionalProperties: false, properties: {registrations: &count {type: integer}, unconfirmed: *count, checking: *count, accepted: *count, rejected: *count, claims: *count, open_claims: *count}}}}}
        default: *problem
  /api/forms/{form}/person/lookup:
    parameters: *onlyForm
    post:
      x-role: helpdesk
      summary: One person's registration and claims, up to 100
      requestBody: &person
        required: true
        description: The form's unique field, by its name. A look-up also takes a phone field.
        content: {application/json: {schema: {type: object, additionalProperties: *text}, example: {national_id: "109990123456789012"}}}
      responses:
        "200": {description: Their rows, content: {application/json: {schema: {type: object, additionalProperties: false, properties: {records: {type: [array, "null"], items: &record {$ref: "#/components/schemas/Record"}}}}}}}
        default: *problem
  /api/forms/{form}/claims:
    parameters: *onlyForm
    get:
      x-role: caseworker
      summary: Undecided rival claims, 100 at a time, each beside the registration that it disputes
      parameters: [&after {name: after, in: query, schema: *count, description: The "next" of the page before.}, {name: status, in: query, schema: {enum: [open, dismissed]}}]
      responses:
        "200":
          description: A page of claims
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                properties:
                  claims: {type: array, items: {type: object, additionalProperties: false, properties: {claim: *record, registration: {anyOf: [*record, {type: "null"}]}, others: {type: array, items: *record}, shared: {type: array, items: *text}}}}
                  next: *count
        default: *problem
  /api/forms/{form}/claims/{reference}/dismiss:
    parameters: &reference [*form, {name: reference, in: path, required: true, schema: *text}]
    post:
      x-role: caseworker
      summary: Dismiss a claim, or an unconfirmed registration
      requestBody: &anyReason {content: {application/json: {schema: {type: object, additionalProperties: false, properties: {reason: *text}}}}}
      responses: &oneRecord {"200": {description: The row, content: {application/json: {schema: *record}}}, default: *problem}
  /api/forms/{form}/registrations/{reference}/reopen:
    parameters: *reference
    post: {x-role: caseworker, summary: Undo a dismissal or a withdrawal, requestBody: *anyReason, responses: *oneRecord}
  /api/forms/{form}/claims/{reference}/uphold:
    parameters: *reference
    post: {x-role: caseworker, summary: "Make a claim the registration, and dismiss the one that it replaces", requestBody: *anyReason, responses: *oneRecord}
  /api/forms/{form}/unconfirmed:
    parameters: *onlyForm
    get:
      x-role: caseworker
      summary: Registrations whose phone is not yet proved, 100 at a time
      parameters: &paged [*after]
      responses:
        "200": {description: A page of rows, content: {application/json: {schema: {type: object, additionalProperties: false, properties: {records: {type: array, items: *record}, next: *count}}}}}
        default: *problem
  /api/forms/{form}/unconfirmed/{reference}/waive:
    parameters: *reference
    post: {x-role: caseworker, summary: Let an unconfirmed registration in without its code, responses: *oneRecord}
  /api/forms/{form}/unconfirmed/waive:
    parameters: *onlyForm
    post:
      x-role: operator
      summary: Let every unconfirmed registration in, oldest first
      responses:
        "200": {description: How many, content: {application/json: {schema: {type: object, additionalProperties: false, properties: {waived: *count}}}}}
        default: *problem
  /api/forms/{form}/registrations/{reference}/history:
    parameters: *reference
    get:
      x-role: helpdesk
      summary: The row, its arrival and its latest 500 changes
      responses:
        "200":
          description: Who changed what, oldest first
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                properties:
                  record: *record
                  history: {type: array, items: {type: object, additionalProperties: false, properties: {at: *time, by: *text, action: *text, was: *text, status: *text, reason: *text, changes: {type: array, items: {type: object, properties: {field: *text, from: *text, to: *text}}}}}}
        default: *problem
  /api/forms/{form}/registrations/{reference}/reject:
    parameters: *reference
    post:
      x-role: caseworker
      summary: Reject it, whatever the checks say; the person reads the reason
      requestBody: &reason {required: true, content: {application/json: {schema: {type: object, required: [reason], properties: {reason: *text}}, example: {reason: Seen at the desk.}}}}
      responses: *oneRecord
  /api/forms/{form}/registrations/{reference}/accept:
    parameters: *reference
    post: {x-role: caseworker, summary: "Accept it, whatever the checks say", requestBody: *reason, responses: *oneRecord}
  /api/forms/{form}/registrations/{reference}/recheck:
    parameters: *reference
    post: {x-role: caseworker, summary: Run its checks again, requestBody: *anyReason, responses: *oneRecord}
  /api/forms/{form}/places/{reference}/accept:
    parameters: *reference
    post: {x-role: caseworker, summary: Accept a winner's place for them, requestBody: *reason, responses: *oneRecord}
  /api/forms/{form}/places/{reference}/decline:
    parameters: *reference
    post: {x-role: caseworker, summary: "Give up a place, or a turn on the reserve list, for good", requestBody: *reason, responses: *oneRecord}
  /api/forms/{form}/registrations/{reference}/withdraw:
    parameters: *reference
    post: {x-role: caseworker, summary: Withdraw it; a registration's claims end with it, requestBody: *reason, responses: *oneRecord}
  /api/forms/{form}/registrations/{reference}:
    parameters: *reference
    get: {x-role: helpdesk, summary: One registration or claim, responses: *oneRecord}
    patch:
      x-role: caseworker
      summary: Correct the answers that are named, and run the checks again
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [answers, reason], properties: {answers: {type: object}, reason: *text}}, example: {answers: {wilaya: "31"}, reason: A typo.}}}}
      responses: *oneRecord
    delete:
      x-role: operator
      summary: Erase it and its history; no claim takes its place
      responses: &erased {"200": {description: The rows erased, content: {application/json: {schema: {type: object, additionalProperties: false, properties: {erased: *count}}}}}, default: *problem}
  /api/forms/{form}/draw:
    parameters: *onlyForm
    get:
      x-role: viewer
      summary: Where the draw stands, and the places of each group
      responses: &draw
        "200":
          description: notices_waiting stops at 100,000, and accept_within is in seconds
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                properties:
                  state: {enum: [none, open, closed, sealed, drawn, announced]}
                  entries: *count
                  left_out: *count
                  not_drawn: *count
                  notices_waiting: *count
                  accept_by: *time
                  accept_within: *count
                  groups:
                    type: array
                    items: {type: object, additionalProperties: false, properties: {group: *text, places: *count, vacant: *count, accepted: *count, unanswered: *count, reserve: *count, promoted: *count, declined: *count, lapsed: *count, left: *count}}
        default: *problem
  /api/forms/{form}/draw/deadline:
    parameters: *onlyForm
    put:
      x-role: operator
      summary: Give the winners a date to accept by, or a later one
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [accept_by], properties: {accept_by: *time, accept_within: *text}}, example: {accept_by: "2090-08-15T12:00:00+01:00", accept_within: 10 days}}}}
      responses: *draw
  /api/forms/{form}/search:
    parameters: *onlyForm
    post:
      x-role: helpdesk
      summary: Find by a reference, an ID or a phone number
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [text], properties: {text: *text}}, example: {text: "109990123456789012"}}}}
      responses: {"200": {description: The rows, content: {application/json: {schema: {type: object, additionalProperties: false, properties: {records: {type: array, items: *record}}}}}}, default: *problem}
  /api/forms/{form}/recheck:
    parameters: *onlyForm
    post:
      x-role: operator
      summary: Run everyone's checks again; the staff's verdicts stand
      requestBody: *anyReason
      responses: {"200": {description: How many, content: {application/json: {schema: {type: object, additionalProperties: false, properties: {rechecked: *count}}}}}, default: *problem}
  /api/forms/{form}/counts:
    parameters: *onlyForm
    get:
      x-role: viewer
      summary: Counts by status, and by the answers to a choice field
      parameters: &countsBy [{name: by, in: query, schema: *text, description: A choice field.}, &lang {name: lang, in: query, schema: *text, description: The language of the labels.}]
      responses:
        "200":
          description: The counts
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                properties:
                  by: *text
                  total: &byStatus {type: object, additionalProperties: false, properties: {registrations: *count, received: *count, checking: *count, accepted: *count, rejected: *count, unconfirmed: *count, claim: *count, dismissed: *count, withdrawn: *count}}
                  rows: {type: array, items: {type: object, additionalProperties: false, properties: {value: *text, label: *text, counts: *byStatus}}}
        default: *problem
  /api/forms/{form}/counts.csv:
    parameters: *onlyForm
    get: {x-role: viewer, summary: The same counts for a spreadsheet, parameters: *countsBy, responses: {"200": {description: The counts, content: {text/csv: {schema: *text}}}, default: *problem}}
  /api/forms/{form}/fields:
    parameters: *onlyForm
    get:
      x-role: viewer
      summary: The form's fields, and their options
      parameters: [*lang]
      responses: {"200": {description: The fields, content: {application/json: {schema: {type: array, items: {type: object, additionalProperties: false, properties: {name: *text, type: *text, options: {type: array, items: {type: object, properties: {value: *text, label: *text}}}}}}}}}, default: *problem}
  /api/forms/{form}/retention:
    parameters: *onlyForm
    get:
      x-role: operator
      summary: When the losers' answers are erased, and when everyone's
      responses: &retention {"200": {description: The dates, content: {application/json: {schema: {type: object, additionalProperties: false, properties: {losers: *time, everyone: *time, swept_at: *time}}}}}, default: *problem}
    put:
      x-role: operator
      summary: Replace both dates; one that is left out is never, and one that has passed needs at_once
      requestBody: {required: true, content: {application/json: {schema: {type: object, properties: {losers: *time, everyone: *time, at_once: *flag}}, example: {everyone: "2090-01-01T00:00:00+01:00"}}}}
      responses: *retention
  /api/forms/{form}/person/erase:
    parameters: *onlyForm
    post: {x-role: operator, summary: Erase one person's registration and claims, requestBody: *person, responses: *erased}

  /api/jobs:
    get:
      x-role: viewer
      summary: Workers, each step's jobs, the SMS queue and the day's spending
      responses: {"200": {description: The work, content: {application/json: {schema: {$ref: "#/components/schemas/Jobs"}}}}, default: *problem}
  /api/forms/{form}/steps/{step}/failures:
    parameters: &step [*form, {name: step, in: path, required: true, schema: *text}]
    get:
      x-role: operator
      summary: Jobs that have given up or are in a long pause, 100 at a time
      parameters: *paged
      responses:
        "200":
          description: A page of failures
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                properties:
                  failures: {type: [array, "null"], items: {type: object, additionalProperties: false, properties: {id: *text, reference: *text, attempts: *count, gave_up: *flag, error: *text, at: *time}}}
                  next: *count
        default: *problem
  /api/forms/{form}/steps/{step}/retry:
    parameters: *step
    post:
      x-role: operator
      summary: Run a step's failed jobs now
      parameters: [{name: id, in: query, schema: *text, description: Only this job.}]
      responses: {"200": {description: The jobs queued, content: {application/json: {schema: {type: object, additionalProperties: false, properties: {retried: *count}}}}}, default: *problem}
  /api/outcomes/{id}:
    parameters: [{name: id, in: path, required: true, schema: *text}]
    post:
      x-role: operator
      summary: A consumer's outcome for a published message; only the first counts
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [outcome], properties: {outcome: {enum: [accepted, rejected]}, reason: *text}}, example: {outcome: accepted}}}}
      responses: {"200": {description: Whether it counted, content: {application/json: {schema: {type: object, additionalProperties: false, properties: {applied: *flag}}}}}, default: *problem}

  /api/rehearsals:
    post:
      x-role: operator
      summary: Get a mark for rehearsed submissions, and the form's fields
      parameters:
        - {name: path, in: query, required: true, schema: *text, example: /apply}
        - {name: for, in: query, required: true, schema: *text, example: 1h}
        - {name: whole, in: query, schema: *flag, description: "Rows also get codes and go through steps, against a sink"}
      responses:
        "200": {description: The mark, content: {application/json: {schema: {type: object, required: [form, mark, fields], properties: {form: *text, mark: *text, challenge: *flag, verify: *text, steps: *count, daily_budget: *count, fields: {type: array, items: {type: object}}}}}}}
        default: *problem
  /api/forms/{form}/rehearsal:
    parameters: *onlyForm
    get:
      x-role: operator
      summary: Each rehearsed row's reference and a digest of whose it is, one to a line, then a closing line
      responses: {"200": {description: The rows, content: {text/plain: {schema: *text}}}, default: *problem}
    delete:
      x-role: operator
      summary: Purge the rehearsed rows and their jobs, and all rehearsed codes
      responses: {"200": {description: The rows purged, content: {application/json: {schema: {type: object, additionalProperties: false, properties: {purged: *count}}}}}, default: *problem}
  /api/forms/{form}/rehearsal/inbox:
    parameters: *onlyForm
    get:
      x-role: operator
      summary: Up to 5,000 of the latest 100,000 codes that the sink has taken in the gateway's place
      parameters:
        - {name: after, in: query, schema: *count, description: The last reply's next}
      responses: {"200": {description: The codes, content: {application/json: {schema: {type: object, required: [messages, next], properties: {next: *count, messages: {type: array, items: {type: object, properties: {to: *text, text: *text}}}}}}}}, default: *problem}
  /api/forms/{form}/rehearsal/progress:
    parameters: *onlyForm
    get:
      x-role: operator
      summary: The rehearsed rows that wait for a code, and those whose steps have not ended
      responses: {"200": {description: The counts, content: {application/json: {schema: {type: object, required: [unconfirmed, checking], properties: {unconfirmed: *count, checking: *count}}}}}, default: *problem}

  /api/demo:
    get:
      x-role: operator
      summary: Under "weir demo" only, the crowd's progress on both sides, and the SMS inbox
      responses: {"200": {description: The demo, content: {application/json: {schema: {type: object, required: [running, bare, guarded, inbox]}}}}, default: *problem}
  /api/demo/crowd:
    post: {x-role: operator, summary: Send the crowd; only under "weir demo", responses: *done}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  responses:
    Problem:
      description: The cause
      content: {application/problem+json: {schema: {type: object, required: [title, status], properties: {title: *text, status: *count, detail: *text}}}}
  schemas:
    Overview:
      type: object
      additionalProperties: false
      required: [features, nodes, points, rules, heavy, bans]
      properties:
        features:
          type: object
          additionalProperties: false
          properties: {upstream: *flag, demo: *flag, rooms: &texts {type: array, items: *text}, forms: {type: array, items: {type: object, properties: {name: *text, unique: *text, draw: *flag}}}}
        nodes:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              name: *text
              version: *text
              silent: {type: boolean, description: It has not reported for five seconds.}
              gauges: &series
                type: object
                description: Each key is a metric's name without "weir_", then ":" and each label's value, in the order of the labels' names.
                additionalProperties: &number {type: number}
        points:
          type: array
          description: One a second. Rates are added up over the nodes, and each gauge is the highest.
          items: {type: object, additionalProperties: false, properties: {at: {type: integer, description: Unix milliseconds.}, rates: *series, gauges: *series}}
        rules:
          type: array
          items: {type: object, additionalProperties: false, properties: {name: *text, allows: *text, key: *text, shadow: *flag, overridden: *flag, clients: *count, near: *count, over: *count}}
        heavy:
          type: array
          items: {type: object, additionalProperties: false, properties: {id: *text, rule: *text, client: *text, handle: *text, per_second: *number, refused_per_second: *number}}
        cut_off: {type: boolean, description: "Redis is away, so the other nodes cannot be heard."}
        bans: {description: "Like heavy, it is empty for all but operators.", type: array, items: {$ref: "#/components/schemas/Ban"}}
    Who:
      type: object
      properties:
        rule: *text
        client: {type: string, description: "An address, or the value of the rule's key."}
        handle: {type: string, description: One from the overview's heaviest clients; it replaces "client".}
    Client:
      type: object
      additionalProperties: false
      properties:
        client: *text
        standings:
          type: array
          items: {type: object, additionalProperties: false, properties: {client: *text, key: *text, handle: *text, verdict: {enum: [passes, refused, would_refuse, banned, exempt]}, exempt: *flag, banned_as: *text, banned_until: *time, plan: *text, allowed: *flag, limit: *count, remaining: *count, reset_seconds: *number, retry_after_seconds: *number}}
    Ban:
      type: object
      additionalProperties: false
      required: [id, client, until]
      properties: {id: *text, rule: *text, client: *text, until: *time, key_hash: *text, kept: *flag}
    Staff:
      type: object
      additionalProperties: false
      required: [name, role]
      properties: {name: *text, role: {enum: [viewer, helpdesk, caseworker, operator]}, added: *time, token: *text, session: *text}
    AuditEntry:
      type: object
      additionalProperties: false
      properties: {at: *time, node: *text, from: *text, call: *text, note: *text, status: *count, who: *text, role: *text, sentence: *text, references: *texts}
    Room:
      type: object
      additionalProperties: false
      properties:
        name: *text
        state: *text
        paused: {type: boolean, description: True whatever the state.}
        sold_out: {type: boolean}
        waiting: *count
        inside: *count
        capacity: *count
        admitted: *count
        admit_per_minute: *number
        wait_seconds: *count
        opens: *time
        closes: *time
        overridden: {type: array, items: *text, description: The settings that an operator has changed from the file's.}
        languages: {type: array, items: *text}
        message: {type: object, additionalProperties: *text, description: 'By language, or under "" for all.'}
    Record:
      type: object
      additionalProperties: false
      required: [reference, received_at, status, answers]
      properties: {reference: *text, received_at: *time, status: *text, reason: *text, language: *text, rival: *flag, decided: *flag, result: *text, reserve_place: *count, place_accepted: *flag, accept_by: *time, answers: {type: object, additionalProperties: *text}}
    Tally:
      type: object
      additionalProperties: false
      properties: {step: *text, retired: *flag, waiting: *count, running: *count, retrying: *count, awaiting_outcome: *count, failed: *count}
    Jobs:
      type: object
      additionalProperties: false
      properties:
        workers: *count
        forms:
          type: [array, "null"]
          items: {type: object, additionalProperties: false, properties: {form: *text, backlog: *count, steps: {type: [array, "null"], items: {$ref: "#/components/schemas/Tally"}}}}
        sms:
          type: object
          additionalProperties: false
          properties:
            daily_budget: *count
            used_today: *count
            prompt_waiting: *count
            late_waiting: *count
            held_by_gateway: *count
            wait_seconds: {type: [number, "null"], description: The estimate for a late code queued now; null while none can be sent.}
            oldest_seconds: {type: number}
            gateway_up: *flag
            codes: {$ref: "#/components/schemas/Tally"}
    Key:
      type: object
      additionalProperties: false
      required: [id, account, plan, label, state, created]
      properties: {key: *text, id: *text, account: *text, plan: *text, label: *text, state: {enum: [active, expired, revoked]}, created: *text, expires: *text, revoked: *text}
    KeyAccount:
      type: object
      additionalProperties: false
      required: [name, plan, rates, unlimited, keys]
      properties: {name: *text, plan: *text, rates: {type: object, additionalProperties: *text}, unlimited: *flag, keys: {type: integer}}
    Simulation:
      type: object
      additionalProperties: false
      properties:
        headline: *text
        warnings: *texts
        notes: *texts
        sections:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              title: *text
              columns: *texts
              rows: {type: array, items: *texts}
              notes: *texts
              charts:
                type: array
                items:
                  type: object
                  additionalProperties: false
                  properties:
                    title: *text
                    stacked: *flag
                    top: *number
                    labels: *texts
                    lines: {type: array, items: {type: object, properties: {name: *text, tone: *text, values: {type: array, items: *number}}}}
