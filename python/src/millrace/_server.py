"""Requests to a server's HTTP port. Each is safe to repeat, and is repeated while the server is away or busy."""

import base64
import contextlib
import copy
import http.client
import io
import json
import os
import ssl
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

CONNECT_SECONDS = 30
NODE_CONNECT_SECONDS = 3  # there is another way to its rows
NODES_TRIED = 2
SILENCE_SECONDS = 3600
AWAY_SECONDS = 30
BUSY_SECONDS = 600
BLOCK_BYTES = 1 << 20
ERROR_BYTES = 64 << 10
STOPPING = "57P01"  # the SQLSTATE of a server that shuts down

URL_FORM = "the URL must be http[s]://[role[:password]@]host[:port][?sslrootcert=FILE], with its parts percent-encoded"


class Error(Exception):
    """What the server refused, or with a SQLSTATE of class 08, why there was no answer."""

    def __init__(self, sqlstate: str, message: str) -> None:
        super().__init__(sqlstate, message)
        self.sqlstate = sqlstate
        self.message = message

    def __str__(self) -> str:
        return f"{self.sqlstate}: {self.message}"


class _Busy(Exception):
    def __init__(self, error: Error, seconds: int) -> None:
        self.error = error
        self.seconds = seconds


class Server:
    """An address and its credentials. No message quotes the URL, which may hold a password."""

    def __init__(self, url: str, password: str | None = None) -> None:
        try:
            parts = urlsplit(url)
            self._port = parts.port
        except ValueError:
            parts = urlsplit("")  # raising here would chain an error that quotes the URL
        query = dict(parse_qsl(parts.query))
        self._authorities = query.pop("sslrootcert", None)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or query or parts.fragment:
            raise ValueError(URL_FORM)
        self._host, self._secure = parts.hostname, parts.scheme == "https"
        if self._authorities and not self._secure:
            raise ValueError("sslrootcert needs a URL with https")
        password = password or unquote(parts.password or "") or os.environ.get("MILLRACE_PASSWORD", "")
        self._credentials = {}
        if password or parts.username:
            pair = f"{unquote(parts.username or 'millrace')}:{password}"
            self._credentials["Authorization"] = "Basic " + base64.b64encode(pair.encode()).decode()
        self._has_answered = False
        self._connect_seconds = CONNECT_SECONDS

    def sql(self, sql: str, *params: object, snapshot: str | None = None) -> list[list[Any]]:
        body = io.BytesIO(json.dumps({"sql": sql, "params": params}).encode())
        answer = self.post("/v1/sql", {"snapshot": snapshot} if snapshot else {}, {"Content-Type": "application/json"}, body)
        rows: list[list[Any]] = answer["rows"]
        return rows

    def arrow(self, sql: str, into: IO[bytes], nodes: Sequence[str] = ()) -> None:
        """Fill a file with the result of a query, as an Arrow stream. A cluster's nodes are tried first."""
        target, body = "/v1/sql?format=arrows", io.BytesIO(sql.encode())
        for address in nodes[:NODES_TRIED]:
            with contextlib.suppress(Error, _Busy, OSError, ValueError, http.client.HTTPException):
                self._at(address)._exchange(target, {}, body, into)
                return
        self._repeat(target, {}, body, into)  # which meets an error again if that was the query's

    def _at(self, address: str) -> "Server":
        node, parts = copy.copy(self), urlsplit(f"//{address}")
        node._host, node._port, node._connect_seconds = parts.hostname or self._host, parts.port, NODE_CONNECT_SECONDS
        return node

    def post(self, path: str, query: Mapping[str, str], headers: Mapping[str, str], body: IO[bytes]) -> Any:
        answer = io.BytesIO()
        self._repeat(f"{path}?{urlencode(query)}", headers, body, answer)
        return json.loads(answer.getvalue())

    def _repeat(self, target: str, headers: Mapping[str, str], body: IO[bytes], into: IO[bytes]) -> None:
        away, busy = _pauses(AWAY_SECONDS), 0
        while True:
            try:
                self._exchange(target, headers, body, into)
            except _Busy as refusal:
                busy += refusal.seconds
                if busy > BUSY_SECONDS:
                    raise refusal.error from None
                time.sleep(refusal.seconds)
            except (ConnectionError, TimeoutError, ssl.SSLEOFError, http.client.IncompleteRead) as cause:
                pause = next(away, None)
                if pause is None or not self._has_answered:  # then the address is likely wrong
                    raise Error("08006", f"no answer from {self._host}: {cause!r}") from cause
                time.sleep(pause)
            else:
                return

    def _exchange(self, target: str, headers: Mapping[str, str], body: IO[bytes], into: IO[bytes]) -> None:
        headers = {**headers, **self._credentials, "Content-Length": str(body.seek(0, os.SEEK_END))}
        body.seek(0)
        into.seek(0)
        into.truncate()
        with contextlib.closing(self._connect()) as connection:
            with contextlib.suppress(ConnectionError, ssl.SSLEOFError):  # a refusal does not wait for the body
                connection.request("POST", target, body, headers)
            try:
                response = connection.getresponse()
            except http.client.RemoteDisconnected:
                raise
            except http.client.HTTPException as cause:
                raise Error("08P01", f"{self._host} does not speak HTTP on this port") from cause
            with response:
                self._has_answered = True
                _receive(response, into)

    def _connect(self) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection(self._host, self._port or 80, self._connect_seconds, blocksize=BLOCK_BYTES)
        if self._secure:
            context = ssl.create_default_context(cafile=self._authorities)
            connection = http.client.HTTPSConnection(
                self._host, self._port or 443, timeout=self._connect_seconds, context=context, blocksize=BLOCK_BYTES
            )
        try:
            connection.connect()
        except (ConnectionError, TimeoutError, ssl.SSLEOFError):
            raise
        except OSError as cause:  # an unknown name, or a certificate that is not trusted
            raise Error("08001", f"cannot connect to {self._host}: {cause}") from cause
        connection.sock.settimeout(SILENCE_SECONDS)
        return connection


def _pauses(total: float) -> Iterator[float]:
    pause = 0.1
    while total > 0:
        yield pause
        total -= pause
        pause = min(2 * pause, 4)


def _receive(response: http.client.HTTPResponse, into: IO[bytes]) -> None:
    if response.status != http.client.OK:
        text = response.read(ERROR_BYTES)
        error = _reported(text) or Error("08004", f"HTTP {response.status}: {text[:200].decode(errors='replace').strip()}")
        if response.status == http.client.TOO_MANY_REQUESTS and not error.sqlstate.startswith("28"):  # not for failed logins
            seconds = response.headers.get("Retry-After", "")
            raise _Busy(error, max(1, int(seconds)) if seconds.isdecimal() else 1)
        if error.sqlstate == STOPPING:
            raise ConnectionAbortedError(error.message)
        raise error
    try:
        while block := response.read1(BLOCK_BYTES):
            into.write(block)
    except (ConnectionError, ssl.SSLEOFError, http.client.IncompleteRead):
        # An error that comes late is the last line of a broken transfer.
        into.seek(max(0, into.tell() - ERROR_BYTES))
        if (late := _reported(into.read().rstrip().rpartition(b"\n")[2])) and late.sqlstate != STOPPING:
            raise late from None
        raise
    if response.length:
        raise http.client.IncompleteRead(b"", response.length)
    into.flush()


def _reported(text: bytes) -> Error | None:
    try:
        fields = json.loads(text)["error"]
        notes = [f"{name.upper()}: {fields[name]}" for name in ("detail", "where", "hint") if name in fields]
        return Error(fields["sqlstate"], "\n".join([fields["message"], *notes]))
    except (ValueError, KeyError, TypeError):
        return None
