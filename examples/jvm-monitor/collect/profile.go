package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

const sampleMillis = 20

// A sample is where one thread was at one moment.
type sample struct {
	at        time.Time
	threadID  int64
	thread    string
	stack     []string // from the outermost method to the one that was running
	truncated bool     // the outermost are missing
}

// A profile turns samples into estimates.
type profile struct {
	until  time.Time          // of the last sample that it has counted
	stacks map[int64][]string // each thread's latest whole one
}

// add counts the samples that are new. The running method gets the time between two samples. A method gets a call only
// where the stack differs from the thread's last, so calls that begin and end between two samples are never seen.
func (p *profile) add(samples []sample) map[string]usage {
	slices.SortStableFunc(samples, func(a, b sample) int { return a.at.Compare(b.at) })
	methods, counted := map[string]usage{}, p.until
	count := func(method, thread string, calls, ms int64) {
		u := methods[method]
		if !slices.Contains(u.threads, thread) {
			u.threads = append(u.threads, thread)
		}
		methods[method] = usage{u.calls + calls, u.ms + ms, u.threads}
	}
	for _, s := range samples {
		if !s.at.After(counted) || len(s.stack) == 0 {
			continue
		}
		p.until = s.at
		count(s.stack[len(s.stack)-1], s.thread, 0, sampleMillis)
		if s.truncated {
			continue
		}
		last, seen := p.stacks[s.threadID]
		p.stacks[s.threadID] = s.stack
		if seen {
			for _, method := range s.stack[sharedDepth(last, s.stack):] {
				count(method, s.thread, 1, 0)
			}
		}
	}
	return methods
}

func sharedDepth(a, b []string) (depth int) {
	for depth < min(len(a), len(b)) && a[depth] == b[depth] {
		depth++
	}
	return depth
}

// parseSamples reads what jfr print --json writes.
func parseSamples(printed []byte) (samples []sample, _ error) {
	type event struct {
		StartTime     time.Time
		SampledThread struct {
			JavaName     string
			JavaThreadID int64
		}
		StackTrace struct {
			Truncated bool
			Frames    []struct {
				Method struct {
					Name   string
					Type   struct{ Name string }
					Hidden bool // generated for a lambda or the like
				}
			}
		}
	}
	var file struct {
		Recording struct{ Events []struct{ Values event } }
	}
	if err := json.Unmarshal(printed, &file); err != nil {
		return nil, fmt.Errorf("reading the output of jfr: %w", err)
	}
	for _, e := range file.Recording.Events {
		thread, trace := e.Values.SampledThread, e.Values.StackTrace
		s := sample{at: e.Values.StartTime, threadID: thread.JavaThreadID, thread: thread.JavaName, truncated: trace.Truncated}
		for _, frame := range slices.Backward(trace.Frames) {
			if method := frame.Method; !method.Hidden {
				s.stack = append(s.stack, strings.ReplaceAll(method.Type.Name, "/", ".")+"."+method.Name)
			}
		}
		samples = append(samples, s)
	}
	return samples, nil
}
