// Package pgtest reaches the real PostgreSQL that the tests behind the services tag use as their oracle.
package pgtest

import (
	"context"
	"os"
	"testing"

	"github.com/jackc/pgx/v5"
)

// URL returns the server's address. Without one the test fails: a missing service must never pass for success.
func URL(t testing.TB) string {
	t.Helper()
	url := os.Getenv("MILLRACE_TEST_POSTGRES")
	if url == "" {
		t.Fatal("set MILLRACE_TEST_POSTGRES to the URL of a PostgreSQL 18 server")
	}
	return url
}

// Connect returns a connection that ends with the test.
func Connect(t testing.TB) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), URL(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}
