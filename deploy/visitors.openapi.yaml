openapi: 3.1.0
info:
  title: Weir's calls for visitors
  version: "1"
  description: >-
    What an app or a page of your own can call on the public listener, from any origin and with no account.
    Bodies are JSON or application/x-www-form-urlencoded. Errors are application/problem+json.
    Messages follow "?lang=", then Accept-Language. Paths under /_weir/ never wait in a room.
paths:
  /_weir/challenge:
    get:
      summary: Get an ALTCHA challenge, in its version 2 format
      parameters:
        - name: work
          in: query
          description: A challenge of N units takes N times as long, and is accepted wherever N or less is asked.
          schema: {type: integer, minimum: 1, maximum: 32}
      responses:
        "200": {description: "The challenge. Its solution works once, within ten minutes."}

  /{path}:
    parameters:
      - {name: path, in: path, required: true, schema: {type: string}, description: The form's own path.}
    post:
      summary: Register, or ask for a one-time code
      description: >-
        On a form with "verify", first post the answers with "?send=code" and a solution, even if the form has no challenge.
        Then post them again with "sms_code" and, if the form has a challenge, a solution: the same one will do.
        A later resend of the same answers needs no code.
        If no code can go promptly, a submission without one is stored as unconfirmed.
        A room that matches the path answers as /_weir/rooms/{room}/turn does, and a registration frees its seat.
      parameters:
        - $ref: "#/components/parameters/Solution"
        - name: send
          in: query
          description: >-
            "code" sends a code and stores nothing. "later" stores the registration as unconfirmed, and its code follows.
            It needs a solution, or an earlier request for a code. "code_if_needed" submits, and in place of
            "code_required" does what "code" does, which saves a request.
          schema: {enum: [code, code_if_needed, later]}
        - name: Idempotency-Key
          in: header
          description: >-
            A resend with the same key and unique value gets the first reference, whatever its proof, so make the key random.
            The same key with another unique value gets 422.
          schema: {type: string}
      requestBody: {$ref: "#/components/requestBodies/Answers"}
      responses:
        "202":
          description: >-
            The row is stored, or the code is on its way. When the queue of codes is short, the reply first waits
            up to 2 s to see that the gateway takes it.
          content:
            application/json:
              schema:
                anyOf:
                  - $ref: "#/components/schemas/Receipt"
                  - $ref: "#/components/schemas/CodeSent"
        "400": {description: The body is malformed.}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {description: "The body is over 16 KiB, plus room for the longest answers."}
        "415": {description: The body is of another type.}
        "422": {$ref: "#/components/responses/Invalid"}
        "429": {$ref: "#/components/responses/Limited"}
        "500": {description: "The database refused this one row, by a constraint or trigger that was added to it."}
        "503": {description: The database is down or behind. The row may be stored. Send the same again after Retry-After.}

  /_weir/forms/{form}/check:
    parameters: &form [$ref: "#/components/parameters/Form"]
    post:
      summary: Validate answers without a solution, and store nothing
      requestBody: {$ref: "#/components/requestBodies/Answers"}
      responses:
        "204": {description: They are valid.}
        "422": {$ref: "#/components/responses/Invalid"}

  /_weir/forms/{form}/state:
    parameters: *form
    get:
      summary: Whether the form is open
      parameters:
        - {name: group, in: query, schema: {type: string}, description: The visitor's group in a stagger.}
      responses:
        "200":
          description: The state is "staggered" until a group is named.
          content:
            application/json:
              schema:
                type: object
                properties:
                  state: {type: string, examples: [open, not_open, closed, staggered]}
                  opens: {type: string, format: date-time}

  /_weir/forms/{form}/find:
    parameters: *form
    post:
      summary: Find a lost reference
      description: >-
        Send the unique field and the proof fields, with a solution if the form has a challenge. Leave blank a question
        that was added since, or whose option has gone. Or send the unique field and the verified phone with "?send=code"
        and a solution, and then again with "sms_code".
      parameters: &withCode
        - $ref: "#/components/parameters/Solution"
        - $ref: "#/components/parameters/SendCode"
      requestBody: {$ref: "#/components/requestBodies/Answers"}
      responses:
        "200": {$ref: "#/components/responses/Receipt"}
        "202": {description: "A code is sent, whether or not the ID is registered."}
        "404": {description: 'An unknown ID and a wrong proof both get the code "not_found".'}

  /_weir/forms/{form}/{reference}:
    parameters: &reference
      - $ref: "#/components/parameters/Form"
      - $ref: "#/components/parameters/Reference"
    get:
      summary: Read a receipt
      responses:
        "200": {$ref: "#/components/responses/Receipt"}
        "404": {description: There is no such reference.}
    post:
      summary: Confirm with "sms_code", or have the late code sent again
      description: >-
        It needs no solution. If this person had already registered, the reply has that earlier reference.
        Sending the form again with the code confirms too.
      parameters: [$ref: "#/components/parameters/SendCode"]
      requestBody: {content: {application/json: {example: {sms_code: "123456"}}}}
      responses:
        "200": {$ref: "#/components/responses/Receipt"}
        "202": {$ref: "#/components/responses/Receipt"}
        "422": {$ref: "#/components/responses/Invalid"}
        "429": {$ref: "#/components/responses/Limited"}

  /_weir/forms/{form}/{reference}/answers:
    parameters: *reference
    post:
      summary: Open one's own answers
      description: >-
        Send the proof fields, with a solution if the form has a challenge. Or send the confirmed phone with "?send=code"
        and a solution, and then again with "sms_code". With "order: draw", the proof needs the unique field too.
        Two wrong characters in a unique value of 9 or more are forgiven.
        If there is no unique field, every required answer is needed instead.
      parameters: *withCode
      requestBody: {$ref: "#/components/requestBodies/Answers"}
      responses:
        "200":
          description: The receipt, with the answers.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Receipt"
                properties:
                  answers: {type: object, additionalProperties: {type: string}}
                  may_correct: {type: boolean}
                  access: {type: string, description: Send it as "_access" in the calls below. It lasts 30 minutes.}
        "202": {description: The request for a code was taken.}
        "404": {description: The reference or the proof is wrong.}
        "409": {description: 'The answers have been erased. The code is "erased".'}

  /_weir/forms/{form}/{reference}/correct:
    parameters: *reference
    post:
      summary: Correct one's answers
      description: >-
        Send "_access" and the answers to change. An empty string clears one. For a new phone, send the correction with
        "?send=code" and a solution, and then again with "sms_code". A unique value that is taken makes a rival claim,
        and the reply does not show that. One that differs by over two characters from the first gets the cause
        "more_than_typo".
      parameters: *withCode
      requestBody: {$ref: "#/components/requestBodies/Answers"}
      responses:
        "200": {$ref: "#/components/responses/Receipt"}
        "202": {description: A code is on its way to the new phone.}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {description: The registration is withdrawn or dismissed.}
        "422": {$ref: "#/components/responses/Invalid"}

  /_weir/forms/{form}/{reference}/withdraw:
    parameters: *reference
    post:
      summary: Withdraw
      requestBody: &access {required: true, content: {application/json: {example: {_access: "…"}}}}
      responses: &receipt
        "200": {$ref: "#/components/responses/Receipt"}
        "403": {$ref: "#/components/responses/Forbidden"}
  /_weir/forms/{form}/{reference}/accept:
    parameters: *reference
    post: {summary: Accept a place in a draw, requestBody: *access, responses: *receipt}
  /_weir/forms/{form}/{reference}/decline:
    parameters: *reference
    post: {summary: Give up a place for good, requestBody: *access, responses: *receipt}

  /_weir/rooms/{room}/turn:
    parameters: &room [{name: room, in: path, required: true, schema: {type: string}}]
    get:
      summary: Ask for one's turn, without repeating the request that queued
      description: >-
        Any request that a room holds gets the same answers. Ask again after Retry-After, with the cookie or the latest
        ticket. The reply that admits you carries a new ticket. An upstream that is called from another origin must allow
        the Weir-Ticket header in its preflights. In a room with "one_per", send the account's key with polls too.
      parameters:
        - {name: Weir-Ticket, in: header, schema: {type: string}, description: "A ticket, or an invitation's token."}
        - $ref: "#/components/parameters/Solution"
      responses:
        "200": {description: The state is "inside".}
        default:
          description: The status is the room's own (503, or 429 through a CDN), unless the state names another.
          content: {application/problem+json: {schema: {$ref: "#/components/schemas/Turn"}}}

  /_weir/rooms/{room}:
    parameters: *room
    get:
      summary: Who is being served
      description: >-
        It is the same for everyone, and can be cached for two seconds. Far from the front, your position is your "place"
        less its "serving". Ask for your turn once first, or you are taken to have left.
      responses:
        "200":
          description: The front of the line, and any news.
          content:
            application/json:
              schema:
                type: object
                properties:
                  state: {type: string}
                  line: {type: integer}
                  serving: {type: integer}
                  message: {type: object, additionalProperties: {type: string}, description: By language.}

components:
  parameters:
    Form: {name: form, in: path, required: true, schema: {type: string}, description: The form's name.}
    Reference:
      name: reference
      in: path
      required: true
      description: Case, spaces and dashes do not matter. O is read as 0, and I and L as 1.
      schema: {type: string}
    SendCode: {name: send, in: query, schema: {const: code}}
    Solution:
      name: Weir-Solution
      in: header
      description: >-
        Base64 of {"challenge": …, "solution": …}. It can instead be a field named "altcha", within the body's first 64 KiB.
        A solution of too little work is refused, and stays unused.
      schema: {type: string}

  requestBodies:
    Answers:
      required: true
      description: The answers, by their fields' names. A field that the form does not have is an error.
      content:
        application/json:
          example: {national_id: "109990123456789012", phone: "0550 12 34 56", wilaya: "16"}

  responses:
    Receipt:
      description: The receipt.
      content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}
    Forbidden:
      description: |
        By "code":
        - challenge: the solution is missing, wrong, expired, used or too easy. The reply has a new "challenge" and its "work".
        - not_open: it is not yet this group's time. The reply has "opens" and Retry-After.
        - needs_code: after a draw's seal, a confirmed phone declines or withdraws only with "access" from a code.
        - closed: the form has closed. A resend of the same answers still gets its reference.
    Invalid:
      description: |
        Nothing was stored. "errors" lists each "field" with its "cause" and a "detail" to show. With "verify", "code" may be:
        - not_mobile: the number is no mobile of the gateway's regions.
        - code_required, code_wrong or code_expired.
        - code_locked: wrong guesses have ended the code. Another can be asked for at once, and has 14 digits.
    Limited:
      description: |
        Wait for Retry-After. "code_valid" is true if an earlier code still works. "code" may be:
        - challenge: on a form without a challenge, a busy address may either wait or solve the one in the reply.
        - code_too_soon: the gap between sends has not passed.
        - code_locked: the sends are used up.
        - code_limit_number, code_limit_id or code_limit_address: that limit is spent. It is also in "violated-policies".
        - code_not_needed: no code can come promptly. Submit without one.

  schemas:
    Receipt:
      type: object
      required: [reference, receipt, status]
      properties:
        reference: {type: string, examples: [7K3M-9QXD-B42T]}
        receipt: {type: string, description: The receipt's address.}
        status: {enum: [unconfirmed, received, checking, accepted, rejected, dismissed, withdrawn]}
        received_at: {type: string, format: date-time}
        reason: {type: string, description: Why it was rejected.}
        provisional: {type: boolean, description: "The checks have passed, but the final decision is the organiser's."}
        resent: {type: boolean, description: This person had already registered.}
        corrected: {type: boolean, description: The answers have just been corrected.}
        detail: {type: string, description: A sentence to show.}
        applied: {const: false, description: The resend's answers differ from those that are kept.}
        sms:
          enum: [waiting, sent, failed, none]
          description: How a late code stands. With "none", a limit stopped it.
        sms_in:
          type: integer
          description: The seconds until a waiting code is sent. It is absent while the gateway is down or no worker runs.
        result:
          enum: [winner, reserve, not_drawn, left_out, declined, lapsed, withdrawn, erased, disqualified]
          description: >-
            A winner holds a place now. "left_out" was not on the sealed list. The last five had a place, or a turn on the
            reserve list, and lost it. "disqualified" was rejected or dismissed.
        reserve_place: {type: integer, description: The published place on the reserve list. It stays after a promotion.}
        accept_by: {type: string, format: date-time, description: A winner's deadline.}
        place_accepted: {type: boolean}
        page: {type: object, description: The words that Weir's own pages show. They may change.}
    CodeSent:
      type: object
      description: All three are in seconds.
      required: [sms_in, expires_in, resend_after]
      properties:
        sms_in: {type: integer}
        expires_in: {type: integer}
        resend_after: {type: integer}
    Turn:
      type: object
      properties:
        code: {const: room}
        room: {type: string}
        state:
          type: string
          description: |
            - waiting: in line.
            - early: the room is not open. "opens" is the time of the opening, and "wait_seconds" the time until it.
            - drawing: in the next round of a random order.
            - paused: nobody is being admitted.
            - delayed: Redis or the line's file is failing. Keep the ticket.
            - full: no ticket was given. Try again.
            - crowded (429): over the "join" rate. No ticket was given.
            - challenge (403): solve "challenge", which is worth "work", and repeat the request with Weir-Solution.
              If there is a Retry-After, you may instead wait and repeat it.
            - cookies (403): the ticket did not come back.
            - sign_in (401): the room has "one_per", and the request has no valid key.
            - closed (403): the room has closed.
            - sold_out (403): the line has ended. The ticket is good again if it is reopened.
        position: {type: [integer, "null"], description: It counts from 1 at the front. It is null while unknown.}
        wait_seconds: {type: [integer, "null"], description: The estimate. It is null while unknown.}
        poll_seconds: {type: number, description: Retry-After to the millisecond.}
        booked:
          type: boolean
          description: >-
            The request will pass once "poll_seconds" are up. One that comes less than a second early is held until then.
        line: {type: integer}
        place: {type: integer}
        first_position: {type: integer}
        message: {type: string, description: The operator's message.}
