package function

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"runtime"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	transactionStart := func(env *Env) int64 { return env.TransactionStart }
	times.register("now", "When the transaction began.", example{"now() <= clock_timestamp()", "t"}, fromEnv(timestamptz, transactionStart))
	times.register("transaction_timestamp", "The same as `now`.", example{"transaction_timestamp() = now()", "t"},
		fromEnv(timestamptz, transactionStart))
	times.register("statement_timestamp", "When the statement began.", example{"statement_timestamp() >= now()", "t"},
		fromEnv(timestamptz, func(env *Env) int64 { return env.StatementStart }))
	times.register("clock_timestamp", "The time of the call.", example{"clock_timestamp() >= statement_timestamp()", "t"},
		takes().is(Volatile).gives(timestamptz, each0(func() int64 { return time.Now().UnixMicro() })))

	user := func(env *Env) string { return env.User }
	system.register("current_user", "The session's user.", example{"current_user", "millrace"}, fromEnv(text, user))
	system.register("session_user", "The same as `current_user`.", example{"session_user", "millrace"}, fromEnv(text, user))
	system.register("current_database", "The name of the database.", example{"current_database()", "millrace"},
		fromEnv(text, func(env *Env) string { return env.Database }))
	system.register("version", "The PostgreSQL release whose dialect the server speaks, and its platform.",
		example{"left(version(), 26)", "PostgreSQL 18.0 (Millrace)"},
		fromEnv(text, func(*Env) string {
			return fmt.Sprintf("PostgreSQL 18.0 (Millrace) on %s-%s, 64-bit", runtime.GOARCH, runtime.GOOS)
		}))
	system.register("current_setting", "The value of a setting. An unknown one is an error, or NULL if the second argument is true.",
		example{"current_setting('TimeZone')", "UTC"},
		takes(text).is(Stable).inSession().prepares(text, currentSetting), takes(text, boolean).is(Stable).inSession().prepares(text, currentSetting))
	system.register("gen_random_uuid", "A random UUID of version 4.", example{"substr(gen_random_uuid()::text, 15, 1)", "4"},
		takes().is(Volatile).gives(uuid, each0(randomUUID)))
	system.register("pg_sleep", "Waits for some seconds, or until the statement is cancelled. Gives empty text.", example{"length(pg_sleep(0.001))", "0"},
		takes(float8).is(Volatile).prepares(text, sleep))
}

func fromEnv[T vector.Value](result types.Kind, get func(*Env) T) []*Func {
	return takes().is(Stable).prepares(result, func(site Site) Kernel { return each0(func() T { return get(site.Env) }) })
}

func currentSetting(site Site) Kernel {
	return func(dst *vector.Vector, args []*vector.Vector) error {
		for i := range dst.Len {
			name, known := args[0].Strings[i], false
			if site.Env.Setting != nil {
				dst.Strings[i], known = site.Env.Setting(name)
			}
			switch {
			case known:
			case len(args) > 1 && args[1].Ints[i] != 0:
				dst.SetNull(i)
			default:
				return sqlerr.New(sqlerr.UndefinedObject, "unrecognized configuration parameter \"%s\"", name)
			}
		}
		return nil
	}
}

func randomUUID() types.Pair {
	var random [16]byte
	_, _ = rand.Read(random[:]) // it never fails
	const version, variant = 4 << 12, 2 << 62
	return types.Pair{Hi: binary.BigEndian.Uint64(random[:])&^(15<<12) | version, Lo: binary.BigEndian.Uint64(random[8:])>>2 | variant}
}

func sleep(site Site) Kernel {
	const longest = 1e9 // seconds that still fit in a Duration
	var cancelled <-chan struct{}
	if site.Env.Context != nil {
		cancelled = site.Env.Context.Done()
	}
	return try1(func(seconds float64) (string, error) {
		if seconds > 0 {
			select {
			case <-time.After(time.Duration(min(seconds, longest) * float64(time.Second))):
			case <-cancelled:
				return "", sqlerr.From(context.Cause(site.Env.Context))
			}
		}
		return "", nil
	})
}
