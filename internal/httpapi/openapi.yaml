openapi: 3.0.3
info:
  title: Millrace HTTP API
  version: "1"
  license: {name: Apache-2.0}
  description: |
    Query a Millrace database, write rows to it, and follow what changes.

    A query parameter that an operation does not list is an error. Answers may gain fields; ignore those you
    do not know. Web pages of other origins are refused.

    Until the role millrace has a password, a request needs no credentials and its Host header must be a loopback name.

    If an answer fails after its first byte, an Error follows on a line of its own and the connection is cut
    without the ending that HTTP requires.
servers:
  - url: /
security: [{basic: []}, {bearer: []}, {}]
paths:
  /v1/sql:
    post:
      operationId: sql
      summary: Run SQL
      description: |
        The statements are one transaction, which has committed when the answer is complete. CREATE, ALTER and DROP
        commit at once, though. Only the last may return rows.
        A statement that returns none is answered in JSON, whatever format was asked for.
      parameters:
        - name: format
          in: query
          description: The format of the result, in place of Accept.
          schema: {$ref: "#/components/schemas/Format"}
        - name: escape_formulas
          in: query
          description: In CSV, put an apostrophe before text that a spreadsheet would evaluate.
          schema: {type: boolean, default: false}
        - name: read_only
          in: query
          description: Refuse, with SQLSTATE 25006, all but queries, EXPLAIN and SHOW, and those too if they would change anything.
          schema: {type: boolean, default: false}
        - $ref: "#/components/parameters/snapshot"
        - $ref: "#/components/parameters/consistency"
        - $ref: "#/components/parameters/timezone"
        - $ref: "#/components/parameters/search_path"
        - $ref: "#/components/parameters/statement_timeout"
      requestBody:
        required: true
        description: At most 16 MiB of UTF-8. A body of any type but JSON is the SQL itself.
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Script"}
            example: {sql: "SELECT $1 + 1 AS answer", params: [41]}
          text/plain:
            schema: {type: string}
          "*/*": {}
      responses:
        "200":
          description: The result.
          headers:
            Millrace-Notice:
              description: In a format that has no room for notices, the start of the first, percent-encoded.
              schema: {type: string}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Result"}
            application/x-ndjson: {}
            text/csv: {}
            application/vnd.apache.arrow.stream: {}
            application/vnd.apache.arrow.file: {}
            application/vnd.apache.parquet: {}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "406": {$ref: "#/components/responses/Unsupported"}
        "408": {$ref: "#/components/responses/Stalled"}
        "409": {$ref: "#/components/responses/Conflict"}
        "410": {$ref: "#/components/responses/SnapshotGone"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "429": {$ref: "#/components/responses/Busy"}
        5XX: {$ref: "#/components/responses/Failed"}
  /v1/watch:
    get:
      operationId: watch
      summary: Follow the result of a query
      description: |
        Server-sent events. A `result` event, whose data is a Rows, comes at once and then whenever the result has
        changed. Results in between may be left out. An `error` event, whose data is an Error, ends the stream.
        A result may take 4 MiB and 10 seconds. The query runs as with `read_only`.
      parameters:
        - name: sql
          in: query
          required: true
          description: One query.
          schema: {type: string}
        - name: param
          in: query
          description: The text of $1, $2 and so on, in order.
          allowEmptyValue: true
          schema: {type: array, items: {type: string}}
        - name: interval
          in: query
          description: The least time between two runs, from 10ms up.
          schema: {type: string, default: 100ms}
        - $ref: "#/components/parameters/consistency"
        - $ref: "#/components/parameters/timezone"
        - $ref: "#/components/parameters/search_path"
        - $ref: "#/components/parameters/statement_timeout"
      responses:
        "200":
          description: The stream of events.
          content:
            text/event-stream: {}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
        5XX: {$ref: "#/components/responses/Failed"}
    post:
      operationId: watchMany
      summary: Follow the results of several queries on one connection
      description: |
        The events are those of GET, and their data also has `query`, the query's place in the list from 0.
        An `error` event with it ends only that query, and one without ends the stream. The stream also ends
        when every query has.
      parameters:
        - {name: interval, in: query, schema: {type: string, default: 100ms}, description: "The least time between two runs of a query, from 10ms up."}
        - $ref: "#/components/parameters/consistency"
        - $ref: "#/components/parameters/timezone"
        - $ref: "#/components/parameters/search_path"
        - $ref: "#/components/parameters/statement_timeout"
      requestBody:
        required: true
        description: At most 1 MiB.
        content:
          application/json:
            schema:
              type: object
              required: [queries]
              additionalProperties: false
              properties:
                queries: {type: array, minItems: 1, maxItems: 64, items: {$ref: "#/components/schemas/Script"}}
          "*/*": {}
      responses:
        "200":
          description: The stream of events.
          content:
            text/event-stream: {}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "408": {$ref: "#/components/responses/Stalled"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "429": {$ref: "#/components/responses/Busy"}
        5XX: {$ref: "#/components/responses/Failed"}
  /v1/tables/{table}/rows:
    post:
      operationId: writeRows
      summary: Write rows
      description: |
        Writes all of the rows or none. A row replaces the one that has its key. Fields go to columns by name.
        When the answer comes, the rows are synced and visible.
      parameters:
        - $ref: "#/components/parameters/table"
        - name: Idempotency-Key
          in: header
          description: For 24 hours, a request with the same key, table, parameters and body writes nothing and gets the first answer.
          schema: {type: string, minLength: 1, maxLength: 255}
        - name: Idempotency-Fingerprint
          in: header
          description: With an Idempotency-Key, this is compared with the first request's in place of the body.
          schema: {type: string}
        - {name: Content-Encoding, in: header, schema: {type: string, enum: [identity, gzip, zstd]}}
        - {name: format, in: query, schema: {$ref: "#/components/schemas/Format"}, description: "The format of the body, in place of Content-Type."}
        - {name: partial, in: query, schema: {type: boolean, default: false}, description: "An absent field keeps its stored value, and a null clears it."}
        - {name: on_error, in: query, schema: {type: string, enum: [stop, ignore], default: stop}, description: "With ignore, bad rows go to millrace.rejects."}
        - {name: reject_limit, in: query, schema: {type: integer, minimum: 1}, description: The most bad rows that are ignored.}
        - {name: evolve, in: query, schema: {type: boolean, default: false}, description: Add and widen columns as the rows need.}
        - {name: create, in: query, schema: {type: boolean, default: false}, description: Create a missing table from the rows.}
        - {name: key, in: query, schema: {type: string}, description: "The key columns of a new table, joined by commas."}
        - {name: with, in: query, schema: {type: array, items: {type: string}}, description: "Options of the table, each as name=value."}
        - {name: dry_run, in: query, schema: {type: boolean, default: false}, description: "Change nothing, and answer with the definition that would run."}
        - {name: preview, in: query, schema: {type: integer, minimum: 1, maximum: 1000}, description: "With dry_run, how many of the first rows to answer with. All are read, and counted in rows and rejected."}
        - {name: file, in: query, schema: {type: string, maxLength: 1024}, description: "The body is a file of this name. Its packing, format and layout are guessed as by millrace load, and the defaults for CSV do not apply."}
        - {name: type, in: query, schema: {type: array, items: {type: string}}, description: "Types of new columns, each as column=type."}
        - {name: encoding, in: query, schema: {type: string, default: utf-8}, description: "The character set, in place of that of Content-Type."}
        - {name: timezone, in: query, schema: {type: string, default: UTC}, description: The zone of times that name none.}
        - {name: date_order, in: query, schema: {type: string, enum: [mdy, dmy, ymd]}, description: For dates like 01/02/03.}
        - {name: max_expansion, in: query, schema: {type: integer, minimum: 1, default: 200}, description: "How many times its size a compressed body may unpack to, beyond 512 MiB."}
        - {name: delimiter, in: query, schema: {type: string, default: ","}, description: "CSV: the character between fields, or tab."}
        - {name: quote, in: query, schema: {type: string, default: '"'}, description: "CSV: the character round quoted fields, or none."}
        - {name: escape, in: query, schema: {type: string, default: none}, description: "CSV: the character before a quote inside quotes, or none if quotes are doubled."}
        - {name: header, in: query, schema: {type: boolean, default: true}, description: "CSV: whether the first row names the columns."}
        - {name: footer, in: query, schema: {type: boolean, default: false}, description: "CSV: leave out a last row that looks like totals."}
        - {name: skip, in: query, schema: {type: integer, minimum: 0, default: 0}, description: "CSV: the lines before the header."}
        - {name: trim, in: query, schema: {type: boolean, default: true}, description: "CSV: drop the spaces round unquoted text."}
        - {name: "null", in: query, schema: {type: array, items: {type: string}}, description: "CSV: texts that mean NULL."}
        - {name: decimal, in: query, schema: {type: string, default: "."}, description: "CSV: the decimal mark."}
        - {name: thousands, in: query, schema: {type: string}, description: "CSV: the mark between groups of digits, or none."}
        - {name: records, in: query, schema: {type: string}, description: "JSON: the key of the array that holds the rows, such as hits.hits."}
        - {name: document, in: query, schema: {type: string}, description: "JSON: a jsonb column that takes each record whole."}
        - {name: epoch, in: query, schema: {type: string, enum: [s, ms, us, ns]}, description: "JSON: the unit of numbers that go to a date or a timestamp."}
      requestBody:
        description: At most 1 GiB as sent. Either JSON type takes objects, one after the other or in an array.
        content:
          application/json: {}
          application/x-ndjson: {}
          application/jsonl: {}
          text/csv: {}
          application/vnd.apache.arrow.stream: {}
          application/vnd.apache.arrow.file: {}
          application/vnd.apache.parquet: {}
          "*/*": {}
      responses:
        "200":
          description: The rows have been committed.
          headers:
            Idempotent-Replayed:
              description: Present if an earlier request with the same Idempotency-Key committed them.
              schema: {type: boolean}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Written"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/Stalled"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "422":
          description: The Idempotency-Key was used for another request.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "429": {$ref: "#/components/responses/Busy"}
        5XX: {$ref: "#/components/responses/Failed"}
  /v1/tables/{table}/row:
    parameters:
      - $ref: "#/components/parameters/table"
      - name: key
        in: query
        required: true
        description: The text of each of the key's columns, in order.
        allowEmptyValue: true
        schema: {type: array, items: {type: string}}
      - $ref: "#/components/parameters/timezone"
      - $ref: "#/components/parameters/search_path"
      - $ref: "#/components/parameters/statement_timeout"
    get:
      operationId: getRow
      summary: Get the row that has a key
      parameters:
        - $ref: "#/components/parameters/snapshot"
        - $ref: "#/components/parameters/consistency"
      responses:
        "200":
          description: The row, with a field for each column.
          content:
            application/json:
              schema: {type: object, additionalProperties: {$ref: "#/components/schemas/Value"}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "410": {$ref: "#/components/responses/SnapshotGone"}
        "429": {$ref: "#/components/responses/Busy"}
        5XX: {$ref: "#/components/responses/Failed"}
    delete:
      operationId: deleteRow
      summary: Delete the row that has a key
      parameters:
        - name: version
          in: query
          description: |
            A value of the table's version_column. The delete is then skipped if the row has a higher one, and
            otherwise stops writes with a lower one for tombstone_ttl. Without it the delete is unconditional.
          schema: {type: string}
      responses:
        "200":
          description: No row has the key now, unless the delete was stale.
          content:
            application/json:
              schema:
                type: object
                required: [deleted]
                properties:
                  deleted: {type: boolean, description: Whether one had.}
                  stale: {type: boolean, description: Present if the delete was skipped for its version.}
        "409": {$ref: "#/components/responses/Conflict"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        5XX: {$ref: "#/components/responses/Failed"}
  /v1/tables/{table}/changes:
    get:
      operationId: changes
      summary: Follow the changes of a table
      description: |
        A Change on each line, or with `Accept: text/event-stream` as the data of a server-sent event that has its
        type as name and its position as id. The table needs the option `changes`.
      parameters:
        - $ref: "#/components/parameters/table"
        - name: from
          in: query
          description: "`earliest`, `now` or a position. Required, unless Last-Event-ID is given."
          schema: {type: string}
        - name: follow
          in: query
          description: Whether to wait for further changes, or to end with a heartbeat after those committed so far.
          schema: {type: boolean, default: true}
        - $ref: "#/components/parameters/timezone"
        - name: Last-Event-ID
          in: header
          description: A position, which takes the place of `from`.
          schema: {type: string}
      responses:
        "200":
          description: The stream of changes.
          content:
            application/x-ndjson: {}
            text/event-stream: {}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409":
          description: The table keeps no changes.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "410":
          description: Changes after the position have expired, or it is not of this feed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "429": {$ref: "#/components/responses/Busy"}
        5XX: {$ref: "#/components/responses/Failed"}
  /v1/splits:
    get:
      operationId: splits
      summary: Divide any table into splits
      description: |
        The rows of `millrace.splits(n, scheme)`, with the columns split, predicate, token, assignment and spans.
      parameters:
        - {name: "n", in: query, required: true, schema: {type: integer, minimum: 1, maximum: 1000000}, description: How many splits are wanted.}
        - {name: scheme, in: query, schema: {type: string, enum: [exact, at_most, at_least, single_range, sliced], default: exact}}
        - {name: format, in: query, schema: {$ref: "#/components/schemas/Format"}, description: "The format of the result, in place of Accept."}
      responses:
        "200":
          description: A row for each split, in order.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Result"}
            application/x-ndjson: {}
            text/csv: {}
            application/vnd.apache.arrow.stream: {}
            application/vnd.apache.arrow.file: {}
            application/vnd.apache.parquet: {}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "406": {$ref: "#/components/responses/Unsupported"}
        "429": {$ref: "#/components/responses/Busy"}
        5XX: {$ref: "#/components/responses/Failed"}
  /v1/tables/{table}/scans:
    post:
      operationId: startScan
      summary: Start a scan of one snapshot, in splits
      parameters:
        - $ref: "#/components/parameters/table"
        - {name: splits, in: query, schema: {type: integer, minimum: 1, maximum: 1000000, default: 1}, description: How many splits are wanted.}
        - {name: scheme, in: query, schema: {type: string, enum: [exact, at_most, at_least, single_range, sliced], default: exact}}
        - {name: column, in: query, schema: {type: array, items: {type: string}}, description: "Each column to read, unquoted. The default is all."}
        - {name: filter, in: query, schema: {type: string}, description: One immutable SQL condition on the table's columns.}
        - {name: snapshot, in: query, schema: {type: string}, description: A named snapshot to read. Without it the scan takes its own.}
        - {name: expiry, in: query, schema: {type: string, default: 1 hour}, description: How long the scan's own snapshot is kept unread.}
        - {name: format, in: query, schema: {$ref: "#/components/schemas/Format"}, description: "The format of the result, in place of Accept."}
        - $ref: "#/components/parameters/timezone"
        - $ref: "#/components/parameters/search_path"
        - $ref: "#/components/parameters/statement_timeout"
      responses:
        "200":
          description: A row for each split, in order, with the columns split, token, snapshot, pg_nodes and http_nodes.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Result"}
            application/x-ndjson: {}
            text/csv: {}
            application/vnd.apache.arrow.stream: {}
            application/vnd.apache.arrow.file: {}
            application/vnd.apache.parquet: {}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "406": {$ref: "#/components/responses/Unsupported"}
        "429": {$ref: "#/components/responses/Busy"}
        5XX: {$ref: "#/components/responses/Failed"}
  /v1/chunk:
    get:
      operationId: chunk
      summary: Read the next rows of a scan's split
      description: The same token and number of rows always give the same chunk.
      parameters:
        - {name: token, in: query, required: true, schema: {type: string}, description: "From the start of the scan, or from the chunk before."}
        - {name: rows, in: query, schema: {type: integer, format: int64, minimum: 0, default: 0}, description: "The size of the chunk, or 0 for all that is left."}
        - {name: format, in: query, schema: {$ref: "#/components/schemas/Format"}, description: "The format of the result, in place of Accept."}
        - {name: escape_formulas, in: query, schema: {type: boolean, default: false}, description: Makes CSV safe for a spreadsheet.}
        - $ref: "#/components/parameters/timezone"
        - $ref: "#/components/parameters/statement_timeout"
      responses:
        "200":
          description: |
            The scan's columns, and then _token. That is null except in the last row, where it is the next token.
            A chunk without a token has finished its split.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Result"}
            application/x-ndjson: {}
            text/csv: {}
            application/vnd.apache.arrow.stream: {}
            application/vnd.apache.arrow.file: {}
            application/vnd.apache.parquet: {}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "406": {$ref: "#/components/responses/Unsupported"}
        "410":
          description: The scan has ended or expired, or is not of this database.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "429": {$ref: "#/components/responses/Busy"}
        5XX: {$ref: "#/components/responses/Failed"}
  /v1/scan:
    delete:
      operationId: endScan
      summary: End a scan, and drop the snapshot that it took
      parameters:
        - {name: token, in: query, required: true, schema: {type: string}, description: Any token of the scan.}
      responses:
        "200":
          description: The scan has ended, now or before.
          content:
            application/json:
              schema: {type: object, required: [status], properties: {status: {type: string, enum: [ended]}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
        5XX: {$ref: "#/components/responses/Failed"}
  /v1/tokens:
    post:
      operationId: createToken
      summary: Trade a password for a bearer token
      description: The token acts as the role until it expires, or the role's password is set again.
      security: [{basic: []}]
      parameters:
        - {name: lifetime, in: query, schema: {type: string, default: 24h}, description: "From a second to a year, written as 90s, 15m or 720h."}
      responses:
        "200":
          description: The token.
          content:
            application/json:
              schema:
                type: object
                required: [token, expires_at]
                properties:
                  token: {type: string}
                  expires_at: {type: string, format: date-time}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
  /v1/health:
    get:
      operationId: health
      security: []
      summary: Whether the process answers
      responses:
        "200": {$ref: "#/components/responses/Status"}
        4XX: {$ref: "#/components/responses/Invalid"}
  /v1/ready:
    get:
      operationId: ready
      security: []
      summary: Whether the server can run queries and its log takes writes
      responses:
        "200": {$ref: "#/components/responses/Status"}
        4XX: {$ref: "#/components/responses/Invalid"}
        "503": {$ref: "#/components/responses/Failed"}
  /v1/openapi.yaml:
    get:
      operationId: describe
      security: []
      summary: This description
      responses:
        "200":
          description: An OpenAPI document.
          content:
            application/yaml: {}
        4XX: {$ref: "#/components/responses/Invalid"}
  /metrics:
    get:
      operationId: metrics
      summary: This process's metrics, for Prometheus
      responses:
        "200":
          description: The text format, version 0.0.4.
          content:
            text/plain: {}
        4XX: {$ref: "#/components/responses/Invalid"}
        5XX: {$ref: "#/components/responses/Failed"}
  /debug/pprof/{name}:
    get:
      operationId: profile
      summary: A profile of this process, for a superuser
      parameters:
        - {name: name, in: path, required: true, schema: {type: string, enum: [profile, heap, allocs, goroutine]}}
        - {name: seconds, in: query, description: How long to profile the CPU., schema: {type: integer, minimum: 1, maximum: 300, default: 30}}
        - {name: debug, in: query, description: "Above 0, the other profiles are text.", schema: {type: integer, minimum: 0, maximum: 2, default: 0}}
      responses:
        "200":
          description: What `go tool pprof` reads, or text.
          content:
            application/octet-stream: {}
            text/plain: {}
        4XX: {$ref: "#/components/responses/Invalid"}
        5XX: {$ref: "#/components/responses/Failed"}
components:
  securitySchemes:
    basic: {type: http, scheme: basic, description: A role and its password.}
    bearer: {type: http, scheme: bearer, description: A token from /v1/tokens.}
  parameters:
    table:
      name: table
      in: path
      required: true
      description: The table as SQL would name it, such as orders, sales.orders or "Order Lines".
      schema: {type: string}
    timezone:
      name: timezone
      in: query
      description: The zone in which times are shown and read.
      schema: {type: string, default: UTC}
    snapshot:
      name: snapshot
      in: query
      description: The named snapshot to read, in place of the present. Writes are then refused.
      schema: {type: string}
    consistency:
      name: consistency
      in: query
      description: With stale, a cluster's queries read what its nodes have, also while Kafka is down. Writes ignore it.
      schema: {type: string, enum: [fresh, stale], default: fresh}
    search_path:
      name: search_path
      in: query
      description: The schemas in which names are looked up.
      schema: {type: string}
    statement_timeout:
      name: statement_timeout
      in: query
      description: The longest that a statement may run, such as 5s.
      schema: {type: string}
  responses:
    Unauthorized:
      description: The credentials are missing or wrong.
      headers:
        WWW-Authenticate: {schema: {type: string}, required: true}
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Status:
      description: It does.
      content:
        application/json:
          schema:
            type: object
            required: [status]
            properties:
              status: {type: string, enum: [ok, ready]}
    Invalid:
      description: The request, its SQL or its data is at fault.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Forbidden:
      description: The request comes from another origin, or asks for what its role may not do.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    NotFound:
      description: There is no such schema (3F000), table (42P01) or row (02000).
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Stalled:
      description: No more of the body came for 30 seconds.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Conflict:
      description: The request clashes with what is stored, or with another writer.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    SnapshotGone:
      description: The snapshot has expired or been dropped since the request began.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    TooLarge:
      description: The body, what it unpacks to, or one of its records is past its limit.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Unsupported:
      description: The media type or the content encoding is not known.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Busy:
      description: The request has had no effect. Send it again later.
      headers:
        Retry-After:
          required: true
          description: The seconds to wait.
          schema: {type: integer, minimum: 1}
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Failed:
      description: The server has failed (500), is short of room or stopping (503), or ran out of time (504).
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Format:
      type: string
      enum: [json, jsonl, csv, arrows, arrow, parquet]
    Value:
      nullable: true
      description: Numbers, booleans, arrays, jsonb and NULL are JSON's own. Any other value is a string of its text form.
    Script:
      type: object
      required: [sql]
      additionalProperties: false
      properties:
        sql: {type: string}
        params:
          type: array
          nullable: true
          description: The values of $1, $2 and so on, which take their types from the statement.
          items: {$ref: "#/components/schemas/Value"}
    Rows:
      type: object
      required: [columns, rows]
      properties:
        query: {type: integer, description: "In a watch of several queries, the place of the one whose result this is."}
        columns:
          type: array
          items:
            type: object
            required: [name, type]
            properties:
              name: {type: string}
              type: {type: string, example: "numeric(12,2)"}
        rows:
          type: array
          items: {type: array, items: {$ref: "#/components/schemas/Value"}}
    Result:
      allOf:
        - $ref: "#/components/schemas/Rows"
        - type: object
          required: [command]
          properties:
            command: {type: string, example: SELECT}
            row_count: {type: integer, format: int64, description: "The rows returned or written, for a command that counts them."}
            notices: {$ref: "#/components/schemas/Notices"}
    Written:
      type: object
      required: [rows, stale, rejected]
      properties:
        rows: {type: integer, format: int64, description: "The good rows, stale ones included."}
        stale: {type: integer, format: int64, description: The rows that were skipped for a lower version than the stored row's.}
        expired: {type: integer, format: int64, description: "The rows that were skipped for a time before the table's horizon, if any."}
        rejected: {type: integer, format: int64, description: The bad rows that on_error=ignore set aside.}
        rejects_query: {type: string, description: The SQL that shows them.}
        definition: {type: string, description: The CREATE TABLE or ALTER TABLE that was run. A replay leaves it out.}
        preview: {$ref: "#/components/schemas/Rows"}
        notices: {$ref: "#/components/schemas/Notices"}
    Change:
      type: object
      required: [type, position]
      additionalProperties: false
      properties:
        type: {enum: [columns, upsert, delete, reset, heartbeat]}
        position: {type: string, description: From where to resume after this message.}
        time: {type: string, description: When the change was committed.}
        key: {type: object}
        row: {type: object}
        cause: {enum: [start, truncate, bulk]}
        ends_commit: {type: boolean}
        columns:
          type: array
          items:
            type: object
            required: [id, name, type]
            properties:
              id: {type: integer}
              name: {type: string}
              type: {type: string}
              key: {type: boolean}
              fill: {description: The value in rows that are older than the column.}
    Notices:
      type: array
      maxItems: 50
      items: {$ref: "#/components/schemas/Message"}
    Error:
      type: object
      required: [error]
      properties:
        query: {type: integer, description: "In a watch of several queries, the place of the one that has failed."}
        error: {$ref: "#/components/schemas/Message"}
    Message:
      type: object
      required: [sqlstate, message]
      properties:
        severity: {type: string, enum: [NOTICE, WARNING], description: Only in a notice.}
        sqlstate: {type: string, pattern: "^[0-9A-Z]{5}$"}
        message: {type: string}
        detail: {type: string}
        hint: {type: string}
        where: {type: string, description: "The place outside the SQL, such as a line of the body."}
        position: {type: integer, minimum: 1, description: "The place in the SQL, in characters from 1."}
