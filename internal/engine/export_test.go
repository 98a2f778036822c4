package engine

import "github.com/millrace-db/millrace/internal/udf"

// OpenWithAnyNames is Open as a later release would be, which has built-in functions that took the names of custom ones.
func OpenWithAnyNames(dir string, opts Options, functions ...udf.Function) (*DB, error) {
	db, err := newDB(opts)
	if err != nil {
		return nil, err
	}
	if db.functions, err = udf.NewSet(functions, func(string) error { return nil }); err != nil {
		return nil, err
	}
	return db, db.open(dir)
}

// MemoryUsed is what all queries together hold.
func (db *DB) MemoryUsed() int64 { return db.memory.Used() }
