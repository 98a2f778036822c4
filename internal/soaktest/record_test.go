//go:build services && linux

package soaktest

import (
	"fmt"
	"strings"
	"sync"
	"text/tabwriter"
	"time"
)

// resources must level off.
var resources = []struct {
	title, figure string
	unit          float64
}{
	{"heap MiB", "go_memstats_heap_alloc_bytes", 1 << 20},
	{"RSS MiB", "process_resident_memory_bytes", 1 << 20},
	{"goroutines", "go_goroutines", 1},
	{"open files", "process_open_fds", 1},
	{"mappings", "mappings", 1},
	{"stored files", "files", 1},
	{"disk MiB", "disk_bytes", 1 << 20},
}

// rates are not judged. They tell a server that does more work from one that gets less of the machine.
var rates = []struct {
	title, figure string
	scale         float64
}{
	{"allocated MiB/s", "go_memstats_alloc_bytes_total", 1.0 / (1 << 20)},
	{"% of a core", "process_cpu_seconds_total", 100},
	{"% waiting for one", "runnable_seconds", 100},
}

// latencies must not drift from that of their control.
var latencies = []struct{ title, control string }{
	{"look-up", "control read"},
	{"dashboard", "control read"},
	{"write", "control write"},
}

// A record keeps every measurement of a run, by its title and period.
type record struct {
	start  time.Time
	period time.Duration

	mu     sync.Mutex
	values map[string]*[periods][]float64
}

func (r *record) add(title string, value float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.values[title] == nil {
		r.values[title] = new([periods][]float64)
	}
	if i := time.Since(r.start) / r.period; i < periods {
		r.values[title][i] = append(r.values[title][i], value)
	}
}

// time records how many milliseconds work takes.
func (r *record) time(title string, work func() error) error {
	start := time.Now()
	err := work()
	r.add(title, time.Since(start).Seconds()*1000)
	return err
}

func (r *record) series(title string, summarize func([]float64) float64) (s series) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if all := r.values[title]; all != nil {
		for i, values := range all {
			s[i] = summarize(values)
		}
	}
	return s
}

func p99(values []float64) float64 { return quantile(values, 0.99) }

func mean(values []float64) (mean float64) {
	for _, value := range values {
		mean += value / float64(len(values))
	}
	return mean
}

// judge returns the table of periods, and the trends in it that are faults.
func (r *record) judge() (table string, faults []error) {
	var text strings.Builder
	out := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	for i := range periods {
		fmt.Fprintf(out, "\t%v", r.period*time.Duration(i+1))
	}
	fmt.Fprint(out, "\tgrowth\t\n")
	row := func(title string, s series, fault error) {
		fmt.Fprint(out, title)
		for _, value := range s {
			fmt.Fprintf(out, "\t%.1f", value)
		}
		if fmt.Fprintf(out, "\t%.2f\t\n", s.growth()); fault != nil {
			faults = append(faults, fmt.Errorf("%s %w", title, fault))
		}
	}
	for _, resource := range resources {
		held := r.series(resource.title, mean)
		row(resource.title, held, checkLevel(held))
	}
	for _, rate := range rates {
		row(rate.title, r.series(rate.title, mean), nil)
	}
	for _, control := range []string{"control read", "control write"} {
		row(control+" p99 ms", r.series(control, p99), nil)
	}
	for _, l := range latencies {
		latency, control := r.series(l.title, p99), r.series(l.control, p99)
		row(l.title+" p99 ms", latency, checkDrift(latency, control))
		row("over control", latency.over(control), nil)
	}
	_ = out.Flush() // into memory
	return text.String(), faults
}
