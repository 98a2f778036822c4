// Package manualtest does what a reader of README.md and docs/*.md would: it runs each page's SQL and commands from top
// to bottom with the real program, compares the output that the page shows, and follows every link.
//
// A page gets a folder and a database of its own. No host that it names is contacted: those of the server, Kafka and S3
// are replaced by the test's own, and any other fails the page. docs/contributing.md says how to write an example.
package manualtest
