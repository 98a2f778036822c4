"""What needs no Spark: reading into pyarrow, requests that break, and parts that are written twice."""

import contextlib
import http.server
import io
import threading
import traceback
import uuid
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pytest
from servers import PASSWORD, ROWS, Database, Relay, free_port

from millrace import Error, _load, read_table
from millrace._load import Load
from millrace._server import Server


@pytest.fixture
def relay(plain: Database) -> Iterator[Relay]:
    with contextlib.closing(Relay(plain.http_port)) as relay:
        yield relay


def ids(table: pa.Table) -> list[int]:
    return sorted(table["id"].to_pylist())


def numbers(values: Any) -> list[pa.RecordBatch]:
    return [pa.record_batch({"n": pa.array(values, pa.int64())})]


def loading(db: Database, url: str, definition: str) -> Load:
    table = f"t_{uuid.uuid4().hex}"
    db.sql(f"CREATE TABLE {table} ({definition})")
    return Load.prepare(Server(url), table, numbers([])[0].schema, {})


def stored(db: Database, load: Load) -> list[int]:
    return [n for (n,) in db.sql(f"SELECT n FROM {load.table} ORDER BY n")]


@pytest.mark.parametrize("splits", [None, 1, 7])
def test_each_row_comes_once_and_the_scan_ends(plain: Database, splits: int | None) -> None:
    table = read_table(plain.url, "orders", splits=splits)
    assert table.column_names == ["id", "city", "cents"]
    assert ids(table) == list(range(1, ROWS + 1))
    assert plain.sql("SELECT name FROM millrace.snapshots") == []


def test_columns_where_and_snapshot(plain: Database) -> None:
    plain.sql("CREATE TABLE changing AS SELECT * FROM orders WHERE id <= 10")
    plain.sql("CALL millrace.create_snapshot('before')")
    plain.sql("DELETE FROM changing")
    table = read_table(plain.url, "changing", columns=["cents", "id"], where="city = 'City 3'", snapshot="before")
    plain.sql("CALL millrace.drop_snapshot('before')")
    assert (table.column_names, ids(table)) == (["cents", "id"], [3, 10])
    assert read_table(plain.url, "changing").shape == (0, 3)


def test_a_key_is_known_by_a_field_that_the_server_renames(plain: Database) -> None:
    def rows(*values: int) -> list[pa.RecordBatch]:
        return [pa.record_batch({"orderId": pa.array(values, pa.int64())})]

    plain.sql("CREATE TABLE renamed (order_id bigint PRIMARY KEY)")
    load = Load.prepare(Server(plain.url), "renamed", rows()[0].schema, {})
    load.write("job", 0, rows(1, 2))
    load.write("job", 0, rows(2, 3))
    assert plain.sql("SELECT order_id FROM renamed ORDER BY 1") == [[1], [2], [3]]


def test_names_are_quoted(plain: Database) -> None:
    rows = read_table(plain.url, '"Odd One"."a/b""c"').to_pylist()
    assert rows == [{"Order Id": 1, 'x", y': "p", "select": "q", "_token": "r"}]


def test_types_are_those_of_an_export(plain: Database) -> None:
    [row] = read_table(plain.url, "kinds", columns=["card", "span"], where="id = 1").to_pylist()
    assert row == {"card": uuid.UUID("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"), "span": (1, -2, 3 * 3600 * 10**9)}


@pytest.mark.parametrize(
    ("table", "options", "sqlstate"),
    [
        ("orders; DROP TABLE orders", {}, "42601"),
        ("absent", {}, "42P01"),
        ("orders", {"columns": ["cty"]}, "42703"),
        ("orders", {"where": "random() < 0.5"}, "42P17"),
        ("orders", {"splits": 0}, "22023"),
    ],
)
def test_mistakes_have_their_sqlstate(plain: Database, table: str, options: dict[str, Any], sqlstate: str) -> None:
    with pytest.raises(Error, match=f"^{sqlstate}"):
        read_table(plain.url, table, **options)


def test_an_error_far_into_a_split_is_reported(plain: Database) -> None:
    plain.sql(f"CREATE TABLE late AS SELECT id, nullif(id, {ROWS})::numeric(9, 2) AS n FROM orders ORDER BY id")
    plain.sql("UPDATE late SET n = 'NaN' WHERE n IS NULL")
    with pytest.raises(Error, match=r"^22003"):
        read_table(plain.url, "late", splits=1)
    assert plain.sql("SELECT name FROM millrace.snapshots") == []


def test_a_broken_read_starts_over(relay: Relay) -> None:
    relay.cut["answer"] = 600_000
    assert ids(read_table(relay.url, "orders", splits=1)) == list(range(1, ROWS + 1))
    assert not relay.cut


@pytest.mark.parametrize("cut", [{"request": 20_000}, {"answer": 0}])
def test_a_broken_write_counts_once(plain: Database, relay: Relay, cut: dict[str, int]) -> None:
    load = loading(plain, relay.url, "n bigint")
    relay.cut.update(cut)
    load.write("job", 0, numbers(range(ROWS)))
    assert not relay.cut
    assert stored(plain, load) == list(range(ROWS))


@pytest.mark.parametrize("definition", ["n bigint", "n bigint, id uuid PRIMARY KEY DEFAULT gen_random_uuid()"])
def test_rows_without_keys_count_once_in_any_order(plain: Database, definition: str) -> None:
    load = loading(plain, plain.url, definition)
    load.write("job", 0, numbers([1, 1, 2]))
    load.write("job", 0, numbers([2]) + numbers([1, 1]))
    with pytest.raises(Error, match=r"^23505: partition 0 of write job .* than 2"):
        load.write("job", 0, numbers([1, 2]))
    load.write("job", 1, numbers([1]))
    load.write("other job", 0, numbers([3]))
    assert stored(plain, load) == [1, 1, 1, 2, 3]


def test_rows_with_keys_may_change_partitions(plain: Database) -> None:
    load = loading(plain, plain.url, "n bigint PRIMARY KEY")
    load.write("job", 0, numbers([1, 2]))
    load.write("job", 0, numbers([2, 3]))
    plain.sql(f"DELETE FROM {load.table} WHERE n = 1")
    load.write("job", 0, numbers([1, 2]))  # a straggler
    assert stored(plain, load) == [2, 3]


def test_a_part_past_the_limit_writes_nothing(plain: Database, monkeypatch: pytest.MonkeyPatch) -> None:
    load = loading(plain, plain.url, "n bigint")
    monkeypatch.setattr(_load, "PART_BYTES", 1000)
    with pytest.raises(Error, match=r"^54000"):
        load.write("job", 0, numbers(range(ROWS)))
    assert stored(plain, load) == []


def test_a_busy_server_is_asked_again() -> None:
    answers = [(429, b'{"error": {"sqlstate": "53000", "message": "busy"}}'), (200, b'{"rows": [[1]]}'), (502, b"Bad Gateway")]

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            status, body = answers.pop(0)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as mock:
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        server = Server(f"http://127.0.0.1:{mock.server_port}")
        assert server.sql("SELECT 1") == [[1]]
        with pytest.raises(Error, match="HTTP 502: Bad Gateway"):
            server.sql("SELECT 1")
        mock.shutdown()


def test_passwords_and_certificates(db: Database, monkeypatch: pytest.MonkeyPatch) -> None:
    bare = f"https://127.0.0.1:{db.http_port}"
    trusted = f"{bare}?sslrootcert={db.certificate}"
    assert read_table(db.url, "orders").num_rows == ROWS
    assert read_table(trusted, "orders", password=PASSWORD).num_rows == ROWS
    with pytest.raises(Error, match=r"^28P01"):
        read_table(trusted, "orders", password="wrong")
    with pytest.raises(Error, match=r"^08001.*certificate"):
        read_table(bare, "orders", password=PASSWORD)
    monkeypatch.setenv("MILLRACE_PASSWORD", PASSWORD)
    assert read_table(trusted, "orders").num_rows == ROWS


def test_a_role_needs_only_select_to_read_and_insert_to_write(db: Database) -> None:
    db.sql("CREATE TABLE inbox (n bigint PRIMARY KEY); CREATE ROLE ann LOGIN PASSWORD 'x'")
    db.sql("GRANT SELECT ON orders TO ann; GRANT INSERT ON inbox TO ann")
    url = f"https://ann:x@127.0.0.1:{db.http_port}?sslrootcert={db.certificate}"
    assert read_table(url, "orders").num_rows == ROWS
    Load.prepare(Server(url), "inbox", numbers([])[0].schema, {}).write("job", 0, numbers([1]))
    assert db.sql("TABLE inbox") == [[1]]
    with pytest.raises(Error, match=r"^42501"):
        read_table(url, "inbox")


@pytest.mark.parametrize(
    "form",
    [
        "http://ann:{secret}@127.0.0.1:{port}",  # where nothing listens
        "http://ann:{secret}/x@127.0.0.1:{port}",
        "http://ann:[{secret}]@127.0.0.1:{port}",
        "http://127.0.0.1:{port}?password={secret}",
        "postgres://ann:{secret}@127.0.0.1:{port}/millrace",
    ],
)
def test_no_error_shows_the_password(form: str) -> None:
    secret = uuid.uuid4().hex
    with pytest.raises((Error, ValueError)) as failure:
        read_table(form.format(secret=secret, port=free_port()), "orders")
    assert secret not in "".join(traceback.format_exception(failure.value))


def test_a_split_is_read_from_its_nodes_or_else_from_the_given_address(plain: Database, relay: Relay) -> None:
    def read(url: str, nodes: list[str]) -> list[int]:
        stream = io.BytesIO()
        Server(url).arrow("SELECT id FROM orders", stream, nodes)
        return ids(pa.ipc.open_stream(stream.getvalue()).read_all())

    absent, node, everything = f"127.0.0.1:{free_port()}", relay.url.removeprefix("http://"), list(range(1, ROWS + 1))
    assert read(f"http://{absent}", [absent, node]) == everything
    relay.cut["answer"] = 20_000
    assert read(plain.url, [node]) == everything
    assert not relay.cut
