//go:build services

package bind

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-db/millrace/internal/pgtest"
	"github.com/millrace-db/millrace/internal/types"
)

// TestPostgres proves that the outcomes in postgresFiles are PostgreSQL's.
func TestPostgres(t *testing.T) {
	ctx := t.Context()
	conn := pgtest.Connect(t).PgConn()
	if err := conn.Exec(ctx, strings.ReplaceAll(schema, "CREATE TABLE", "CREATE TEMPORARY TABLE")).Close(); err != nil {
		t.Fatal(err)
	}
	typeOf := func(oid uint32) types.Type {
		found, _ := types.ByOID(oid)
		return found
	}
	prepare := func(sql string) string {
		prepared, err := conn.Prepare(ctx, "", sql, nil)
		if refusal := (*pgconn.PgError)(nil); errors.As(err, &refusal) {
			return fmt.Sprintf("%s at %d: %s", refusal.Code, refusal.Position, refusal.Message)
		} else if err != nil {
			t.Fatal(err)
		}
		return describe(
			mapped(prepared.Fields, func(f pgconn.FieldDescription) string { return f.Name }),
			mapped(prepared.Fields, func(f pgconn.FieldDescription) types.Type {
				return types.Type{Kind: typeOf(f.DataTypeOID).Kind, Mod: f.TypeModifier + 1}
			}),
			mapped(prepared.ParamOIDs, typeOf))
	}
	for _, path := range postgresFiles {
		checkFile(t, path, *update, prepare)
	}
}
