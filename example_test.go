package millrace_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/millrace-db/millrace"
)

func Example() {
	dir, err := os.MkdirTemp("", "orders")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	db, err := millrace.Open(dir)
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	ctx := context.Background()
	_, err = db.Exec(ctx, `
		CREATE TABLE orders (id bigint PRIMARY KEY, city text, cents int);
		INSERT INTO orders VALUES (1, 'Lima', 500), (2, 'Lima', 70), (3, 'Pune', 900)`)
	if err != nil {
		log.Fatal(err)
	}
	// A row with a known key replaces the old one.
	if _, err := db.Exec(ctx, "INSERT INTO orders VALUES ($1, $2, $3)", 1, "Lima", 30); err != nil {
		log.Fatal(err)
	}

	rows, err := db.Query(ctx, "SELECT city, sum(cents) FROM orders GROUP BY city ORDER BY city")
	if err != nil {
		log.Fatal(err)
	}
	defer rows.Close()
	for rows.Next() {
		var city string
		var cents int64
		if err := rows.Scan(&city, &cents); err != nil {
			log.Fatal(err)
		}
		fmt.Println(city, cents)
	}
	if err := rows.Err(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Lima 100
	// Pune 900
}
