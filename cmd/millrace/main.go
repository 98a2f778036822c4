// Millrace is a real-time analytics database that speaks PostgreSQL. Run "millrace help" for its commands.
package main

import (
	"os"

	"github.com/millrace-db/millrace/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
