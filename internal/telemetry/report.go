package telemetry

import "strconv"

// A Sample is one series of a metric at one moment. The metric is a counter if its name ends in _total.
type Sample struct {
	Name, Help   string
	Labels       map[string]string
	Value        float64
	Distribution *Distribution // in place of the Value, for a histogram
}

// A Report is all that a process measures.
type Report []Sample

// Add takes a name without its prefix, and labels as names and values in turn. No client may be able to choose those values.
func (r *Report) Add(name, help string, value float64, labels ...string) {
	s := Sample{Name: "millrace_" + name, Help: help, Labels: map[string]string{}, Value: value}
	for ; len(labels) > 0; labels = labels[2:] {
		s.Labels[labels[0]] = labels[1]
	}
	*r = append(*r, s)
}

func (r *Report) addHistogram(name, help string, d *Distribution, labels ...string) {
	r.Add(name, help, 0, labels...)
	(*r)[len(*r)-1].Distribution = d
}

// Report returns what has been recorded, and what the Sources add.
func (r *Recorder) Report() (report Report) {
	if r == nil {
		return nil
	}
	r.reportStatements(&report)
	r.reportWrites(&report)
	r.reportDoors(&report)
	for _, source := range r.opts.Sources {
		source(&report)
	}
	return report
}

func (r *Recorder) reportStatements(report *Report) {
	count := func(of func(*Meter) int64) (sum float64) {
		for i := range r.meters {
			sum += float64(of(&r.meters[i]))
		}
		return sum
	}
	merge := func(of func(*Meter) *histogram) *Distribution {
		d := new(Distribution)
		for i := range r.meters {
			d.add(of(&r.meters[i]))
		}
		return d
	}
	for door := range Doors {
		for kind := range kinds {
			report.Add("statements_total", "Statements that have ended, well or not.",
				count(func(m *Meter) int64 { return m.statements[door][kind].Load() }), "door", door.String(), "kind", kind.String())
		}
		report.Add("returned_rows_total", "Rows that queries have returned.", count(func(m *Meter) int64 { return m.returned[door].Load() }), "door", door.String())
	}
	for kind := range kinds {
		report.addHistogram("statement_duration_seconds", "Time from parsing a statement to its last row.",
			merge(func(m *Meter) *histogram { return &m.durations[kind] }), "kind", kind.String())
	}
	for stage := range stages {
		report.addHistogram("statement_stage_seconds", "Time in each stage, of the statements that had it.",
			merge(func(m *Meter) *histogram { return &m.stages[stage] }), "stage", stage.String())
	}
	report.Add("slow_statements_total", "Statements that were logged as slow.", count(func(m *Meter) int64 { return m.slow.Load() }))
}

func (r *Recorder) reportWrites(report *Report) {
	for stage := range writeStages {
		d := new(Distribution)
		d.add(&r.writes[stage])
		report.addHistogram("write_stage_seconds", "Time of each stage on the way from rows to a checkpoint.", d, "stage", stage.String())
		report.Add("write_failures_total", "Times that a stage of writing has failed.", float64(r.failures[stage].Load()), "stage", stage.String())
	}
	for i, outcome := range rowOutcomes {
		report.Add("written_rows_total", "Rows of the commits that this process has made.", float64(r.rows[i].Load()), "outcome", outcome)
	}
}

func (r *Recorder) reportDoors(report *Report) {
	for _, door := range []Door{Wire, HTTP} {
		report.Add("connections", "Open connections of clients.", float64(r.connections[door].Load()), "door", door.String())
	}
	for key, count := range r.errors.all() {
		report.Add("errors_total", "Failed statements and wire logins, by the class of their SQLSTATE.", float64(count.Load()),
			"door", key.door.String(), "class", key.class)
	}
	for key, count := range r.requests.all() {
		report.Add("http_requests_total", "HTTP requests that have ended.", float64(count.Load()), "route", key.route, "status", strconv.Itoa(key.status))
	}
}
