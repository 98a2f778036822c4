// Package prom writes a report in Prometheus's text format, along with the figures of the process and of Go's runtime.
package prom

import (
	"io"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"

	"github.com/millrace-db/millrace/internal/telemetry"
)

// ContentType is that of what Write writes.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// Write writes nothing if the report is malformed.
func Write(w io.Writer, report telemetry.Report) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector(report), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	families, err := registry.Gather()
	for i := 0; i < len(families) && err == nil; i++ {
		_, err = expfmt.MetricFamilyToText(w, families[i])
	}
	return err
}

type collector telemetry.Report

// Describe names no metrics, which lets Collect give any.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	for _, sample := range c {
		desc := prometheus.NewDesc(sample.Name, sample.Help, nil, sample.Labels)
		metric, err := metricOf(desc, sample)
		if err != nil {
			metric = prometheus.NewInvalidMetric(desc, err)
		}
		metrics <- metric
	}
}

func metricOf(desc *prometheus.Desc, sample telemetry.Sample) (prometheus.Metric, error) {
	switch d := sample.Distribution; {
	case d != nil:
		return prometheus.NewConstHistogram(desc, d.Count, d.Sum, d.Buckets)
	case strings.HasSuffix(sample.Name, "_total"):
		return prometheus.NewConstMetric(desc, prometheus.CounterValue, sample.Value)
	}
	return prometheus.NewConstMetric(desc, prometheus.GaugeValue, sample.Value)
}
