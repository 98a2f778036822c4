package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"io"
	"net/http"
	"os"
	"time"
)

// tables are written in this order, so that a query finds the name of each JVM and method that it has figures for.
var tables = []string{"jvms", "methods", "method_stats", "memory"}

// A report is rows for those tables, as JSON lines. Each table has a key, so a row that is sent again does no harm.
type report struct {
	lines map[string]*bytes.Buffer
	named map[string]bool
}

type row map[string]any

// usage is what a method did during a period.
type usage struct {
	calls, ms int64
	threads   []string
}

func newReport() *report {
	r := &report{lines: map[string]*bytes.Buffer{}, named: map[string]bool{}}
	for _, table := range tables {
		r.lines[table] = new(bytes.Buffer)
	}
	return r
}

func (r *report) add(table string, values row) {
	_ = json.NewEncoder(r.lines[table]).Encode(values) // they are all plain, and a buffer takes any write
}

func (r *report) addJVM(jvm, source string, flags []string) {
	r.add("jvms", row{"jvm": jvm, "source": source, "flags": flags})
}

// addMethod makes the id from the name, so that collectors agree on it without asking.
func (r *report) addMethod(jvm string, at time.Time, name string, u usage) {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	id := int64(hash.Sum64())
	if !r.named[name] {
		r.named[name] = true
		r.add("methods", row{"method_id": id, "name": name})
	}
	r.add("method_stats", row{"jvm": jvm, "at": at.UTC(), "method_id": id, "calls": u.calls, "ms": u.ms, "threads": u.threads})
}

func (r *report) addMemory(jvm string, at time.Time, heapSizeKB int64, poolsKB map[string]int64) {
	used := poolsKB["eden"] + poolsKB["survivor"] + poolsKB["old"]
	r.add("memory", row{"jvm": jvm, "at": at.UTC(), "heap_used_kb": used, "heap_size_kb": heapSizeKB, "pools_kb": poolsKB})
}

func (r *report) save() error {
	for _, table := range tables {
		if err := os.WriteFile(table+".jsonl", r.lines[table].Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (r *report) send(ctx context.Context, url string) error {
	for _, table := range tables {
		if err := post(ctx, url+"/v1/tables/"+table+"/rows", r.lines[table]); err != nil {
			return err
		}
	}
	return nil
}

func post(ctx context.Context, url string, lines io.Reader) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, lines)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-ndjson")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s: %s", url, response.Status, answer)
	}
	return err
}
