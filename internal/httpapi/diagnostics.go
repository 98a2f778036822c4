package httpapi

import (
	"bytes"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/telemetry"
	"github.com/millrace-db/millrace/internal/telemetry/prom"
)

// metrics is for any role, so that a scraper needs no privilege. As in millrace.subscriptions, only superusers see those.
func (s *server) metrics(w *response, r *request) error {
	report, err := s.db.Metrics(r.Context())
	if err != nil {
		return err
	}
	if !r.user.Superuser {
		report = slices.DeleteFunc(report, func(sample telemetry.Sample) bool { return sample.Labels["subscription"] != "" })
	}
	w.Header().Set("Content-Type", prom.ContentType)
	return prom.Write(w, report)
}

const (
	cpuProfile            = "profile"
	longestProfileSeconds = 300
)

var profiles = []string{cpuProfile, "heap", "allocs", "goroutine"}

// profile does without net/http/pprof, which shows the command line with its passwords, and adds itself to the default
// mux of any program that links it.
func (*server) profile(w *response, r *request) error {
	name := r.PathValue("name")
	switch {
	case !r.user.Superuser:
		return catalog.OnlySuperusers("profile the server")
	case !slices.Contains(profiles, name):
		return sqlerr.New(sqlerr.UndefinedObject, "there is no profile %q", name).WithHint("The profiles are: %s.", strings.Join(profiles, ", "))
	case name == cpuProfile && r.query.Has("debug"), name != cpuProfile && r.query.Has("seconds"):
		return sqlerr.New(sqlerr.InvalidParameterValue, "seconds is only for the CPU profile, and debug only for the others")
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	if name == cpuProfile {
		return profileCPU(w, r)
	}
	debug, err := r.numberWithin("debug", 0, 0, 2)
	if err != nil {
		return err
	}
	if debug > 0 {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	}
	return pprof.Lookup(name).WriteTo(w, debug)
}

func profileCPU(w *response, r *request) error {
	seconds, err := r.numberWithin("seconds", 30, 1, longestProfileSeconds)
	if err != nil {
		return err
	}
	var profile bytes.Buffer // another goroutine writes it
	if err := pprof.StartCPUProfile(&profile); err != nil {
		return retryLater(w, 0, sqlerr.New(sqlerr.ObjectInUse, "another CPU profile is being taken"))
	}
	select {
	case <-time.After(time.Duration(seconds) * time.Second):
	case <-r.Context().Done():
	}
	pprof.StopCPUProfile()
	if err := r.interruption(); err != nil {
		return err
	}
	_, err = profile.WriteTo(w)
	return err
}
