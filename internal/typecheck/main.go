// Command typecheck checks the types of every package and library, for the platform that its arguments name.
// It compiles nothing, so it is much quicker than a build for another platform.
//
//	go run ./internal/typecheck GOOS=darwin GOARCH=arm64
package main

import (
	"log"
	"os"

	"golang.org/x/tools/go/packages"
)

func main() {
	config := &packages.Config{Mode: packages.LoadAllSyntax, Env: append(os.Environ(), os.Args[1:]...)}
	loaded, err := packages.Load(config, "./...")
	if err != nil {
		log.Fatal(err)
	}
	if packages.PrintErrors(loaded) > 0 {
		os.Exit(1)
	}
}
