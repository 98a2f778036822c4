package function

import (
	"time"
)

// ReadsOnlyZone reports whether f is Stable, and would be Immutable in a fixed time zone.
func (f *Func) ReadsOnlyZone() bool {
	readsClock := len(f.Args) == 0 || f.Name == "age" && len(f.Args) == 1
	return f.Volatility == Stable && !readsClock && !f.needsSession
}

// InZone returns f as it runs in the given time zone, whatever the session's is.
func (f *Func) InZone(zone *time.Location) *Func {
	if !f.ReadsOnlyZone() || f.Zone != "" {
		return f
	}
	moved := func(site Site) Site {
		var env Env
		if site.Env != nil {
			env = *site.Env
		}
		env.Zone, site.Env = zone, &env
		return site
	}
	pinned := *f
	if pinned.Zone = zone.String(); f.Set != nil {
		pinned.Set = &Set{Columns: f.Set.Columns, Prepare: func(site Site) Cursor { return f.Set.Prepare(moved(site)) }}
	} else {
		pinned.Prepare = func(site Site) (Kernel, error) { return f.Prepare(moved(site)) }
	}
	if f.Shortcut != nil {
		pinned.Shortcut = func(site Site) Shortcut { return f.Shortcut(moved(site)) }
	}
	return &pinned
}
