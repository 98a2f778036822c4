package cli

import (
	"crypto/rand"
	"log/slog"
	"math"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store/cache"
	"github.com/millrace-db/millrace/internal/telemetry"
	"github.com/millrace-db/millrace/internal/telemetry/otlp"
)

// otlpHeaders has no flag, as it holds keys and anyone can read a command line.
const otlpHeaders = "MILLRACE_OTLP_HEADERS"

// telemetryFlags say what a server logs, and where its traces go.
type telemetryFlags struct {
	logFormat, logLevel, slowQuery string
	endpoint, ratio                string
}

func (f *telemetryFlags) addFlags(command *cobra.Command) {
	textFlag(command, &f.logFormat, "log-format", "text", "log to standard error in this `FORMAT`: text or json")
	textFlag(command, &f.logLevel, "log-level", "info", "log from this `LEVEL` up: debug, info, warn or error")
	textFlag(command, &f.slowQuery, "slow-query", "", "log the statements that take this `DURATION` or longer; by default none")
	textFlag(command, &f.endpoint, "otlp-endpoint", "", "send traces to the OTLP/HTTP collector at this `URL`; by default nowhere")
	textFlag(command, &f.ratio, "trace-ratio", "0.01", "trace this `SHARE` of the requests that bring no traceparent")
}

// start sets up the log. The caller closes what has been opened, after the database.
func (f *telemetryFlags) start(opened *closers) (options telemetry.Options, err error) {
	handler, err := f.logHandler()
	if err != nil {
		return options, err
	}
	if f.slowQuery != "" {
		if options.SlowQuery, err = time.ParseDuration(f.slowQuery); err != nil || options.SlowQuery <= 0 || options.SlowQuery.Milliseconds() >= math.MaxInt32 {
			return options, sqlerr.New(sqlerr.InvalidParameterValue, "--slow-query must be a duration such as 500ms, above zero and up to 24 days, not %q", f.slowQuery)
		}
	}
	if options.TraceRatio, err = strconv.ParseFloat(f.ratio, 64); err != nil || !(options.TraceRatio >= 0 && options.TraceRatio <= 1) {
		return options, sqlerr.New(sqlerr.InvalidParameterValue, "--trace-ratio must be a number from 0 to 1, not %q", f.ratio)
	}
	options.Sources = append(options.Sources, func(report *telemetry.Report) {
		report.Add("build_info", "Always 1, with the version of Millrace.", 1, "version", version())
	})
	if f.endpoint != "" {
		config, err := f.collector()
		if err != nil {
			return options, err
		}
		exporter := otlp.Start(config)
		*opened = append(*opened, exporter)
		options.Export, options.Sources = exporter.Export, append(options.Sources, exporter.Report)
	}
	slog.SetDefault(slog.New(handler))
	return options, nil
}

func (f *telemetryFlags) logHandler() (slog.Handler, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(f.logLevel)); err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "--log-level must be debug, info, warn or error, not %q", f.logLevel)
	}
	switch options := (&slog.HandlerOptions{Level: level}); f.logFormat {
	case "text":
		return slog.NewTextHandler(os.Stderr, options), nil
	case "json":
		return slog.NewJSONHandler(os.Stderr, options), nil
	}
	return nil, sqlerr.New(sqlerr.InvalidParameterValue, "--log-format must be text or json, not %q", f.logFormat)
}

// collector quotes neither the URL nor the headers in its errors.
func (f *telemetryFlags) collector() (config otlp.Config, err error) {
	config.Endpoint, err = url.Parse(f.endpoint)
	if err != nil || config.Endpoint.Scheme != "http" && config.Endpoint.Scheme != "https" || config.Endpoint.Host == "" {
		return config, sqlerr.New(sqlerr.InvalidParameterValue, "--otlp-endpoint must be an http:// or https:// URL").
			WithHint("A collector takes OTLP over HTTP at its port 4318.")
	}
	config.Header = http.Header{"User-Agent": {"millrace/" + version()}}
	for i, pair := range strings.FieldsFunc(os.Getenv(otlpHeaders), func(r rune) bool { return r == ',' }) {
		name, escaped, isPair := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		if name = strings.TrimSpace(name); !isPair || err != nil || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return config, sqlerr.New(sqlerr.InvalidParameterValue, "header %d of %s is malformed", i+1, otlpHeaders).
				WithHint("Write name=value,name=value, and percent-encode a value's commas and percent signs.")
		}
		config.Header.Set(name, value)
	}
	host, _ := os.Hostname() // spans are of use without it
	config.Resource = []slog.Attr{
		slog.String("service.name", "millrace"), slog.String("service.version", version()), slog.String("service.instance.id", rand.Text()),
		slog.String("host.name", host),
	}
	return config, nil
}

func cacheMetrics(local *cache.Cache) func(*telemetry.Report) {
	return func(report *telemetry.Report) {
		usage := local.Usage()
		report.Add("cache_limit_bytes", "The size that the cache of the cluster's files keeps to.", float64(usage.Limit))
		report.Add("cache_used_bytes", "What it has on disk.", float64(usage.Bytes))
		report.Add("cache_fetched_bytes_total", "What it has read from the store.", float64(usage.FetchedBytes))
		for event, times := range map[string]int64{
			"hit": usage.Hits, "fetch": usage.Fetches, "failure": usage.Failures, "eviction": usage.Evictions, "damage": usage.Damaged,
		} {
			report.Add("cache_events_total", "What has happened to its files.", float64(times), "event", event)
		}
	}
}
