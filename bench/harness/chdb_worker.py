"""Runs chdb for engine_clickhouse.py: a line of JSON in, a line of JSON out. It keeps the time, so the pipe costs nothing."""

import json
import sys
import time

from chdb.session import Session


def main() -> None:
    for line in sys.stdin:
        request, output = json.loads(line), ""
        start = time.perf_counter()
        try:
            if "open" in request:
                session = Session(request["open"])
            elif "close" in request:
                session.close()
            else:
                output = session.query(request["sql"], "JSONCompact").data()
            reply = {"seconds": time.perf_counter() - start, "output": output}
        except RuntimeError as error:
            reply = {"error": str(error)}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
