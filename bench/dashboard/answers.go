package main

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/zeebo/xxh3"
)

// An answer has its values in PostgreSQL's text form, and nil for NULL.
type answer struct {
	SQL   string
	Types []uint32
	Rows  [][]*string
}

// distinctAnswers keeps one of each answer that it has met, so that all are checked at the cost of a few.
type distinctAnswers struct {
	known   sync.Map // of fingerprints
	mu      sync.Mutex
	answers []answer
}

// ask runs a query, and returns the seconds that it took.
func (d *distinctAnswers) ask(ctx context.Context, conn *pgconn.PgConn, sql string) (float64, error) {
	start := time.Now()
	results, err := conn.Exec(ctx, sql).ReadAll()
	seconds := time.Since(start).Seconds()
	if err != nil {
		return 0, err
	}
	if _, met := d.known.LoadOrStore(fingerprint(sql, results[0].Rows), true); !met {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.answers = append(d.answers, answerOf(sql, results[0]))
	}
	return seconds, nil
}

func fingerprint(sql string, rows [][][]byte) uint64 {
	hash := xxh3.HashString(sql)
	for _, row := range rows {
		for _, value := range row {
			if value == nil {
				hash++ // NULL is not the empty text
			}
			hash = xxh3.HashSeed(value, hash)
		}
	}
	return hash
}

func answerOf(sql string, result *pgconn.Result) answer {
	a := answer{SQL: sql}
	for _, field := range result.FieldDescriptions {
		a.Types = append(a.Types, field.DataTypeOID)
	}
	for _, row := range result.Rows {
		texts := make([]*string, len(row))
		for i, value := range row {
			if value != nil {
				texts[i] = new(string(value))
			}
		}
		a.Rows = append(a.Rows, texts)
	}
	return a
}
