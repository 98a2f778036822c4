package function

import (
	"math"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	system.register("set_config", "`SET`, or `SET LOCAL` if the third argument is true, for the statements that follow. NULL resets. Gives the value.",
		example{"set_config('timezone', 'utc', true)", "UTC"}, takes(text, text, boolean).is(Volatile).inSession().withNulls().prepares(text, setConfig))
	system.register("pg_backend_pid", "The number by which `pg_stat_activity` and a cancel request name the session.",
		example{"pg_backend_pid() > 0", "t"}, fromEnv(int4, func(env *Env) int64 { return int64(env.ProcessID) }))
	system.register("pg_cancel_backend", "Cancels what a session is running, on any node. False if there is no such session.",
		example{"pg_cancel_backend(0)", "f"}, takes(int4).is(Volatile).inSession().prepares(boolean, signal(false)))
	system.register("pg_terminate_backend", "Ends a session, on any node, and waits so many milliseconds for that. False if there is none, or the wait runs out.",
		example{"pg_terminate_backend(0)", "f"},
		takes(int4).is(Volatile).inSession().prepares(boolean, signal(true)), takes(int4, bigint).is(Volatile).inSession().prepares(boolean, signal(true)))
	system.register("pg_advisory_unlock_all", "Nothing, as there are no advisory locks. Pools call it. Gives empty text.",
		example{"length(pg_advisory_unlock_all())", "0"}, takes().is(Volatile).gives(text, each0(func() string { return "" })))
}

func signal(terminate bool) func(Site) Kernel {
	return func(site Site) Kernel {
		return func(dst *vector.Vector, args []*vector.Vector) error {
			for i := range dst.Len {
				var millis int64
				if len(args) > 1 {
					millis = min(args[1].Ints[i], math.MaxInt32)
				}
				if millis < 0 {
					return sqlerr.New(sqlerr.NumericOutOfRange, `"timeout" must not be negative`)
				}
				if dst.Ints[i] = 0; site.Env.Sessions == nil {
					continue
				}
				if done, err := site.Env.Sessions.Signal(uint32(args[0].Ints[i]), terminate, time.Duration(millis)*time.Millisecond); err != nil {
					return err
				} else if done {
					dst.Ints[i] = 1
				}
			}
			return nil
		}
	}
}

func setConfig(site Site) Kernel {
	return func(dst *vector.Vector, args []*vector.Vector) (err error) {
		names, values, local := args[0], args[1], args[2]
		for i := 0; err == nil && i < dst.Len; i++ {
			switch {
			case site.Env.Assign == nil:
				return sqlerr.Unsupported("set_config outside a session")
			case names.IsNull(i):
				return sqlerr.New(sqlerr.NullValueNotAllowed, "SET requires parameter name")
			}
			var value *string
			if !values.IsNull(i) {
				value = new(strings.Clone(values.Strings[i]))
			}
			dst.Strings[i], err = site.Env.Assign(strings.Clone(names.Strings[i]), value, !local.IsNull(i) && local.Ints[i] != 0)
		}
		return err
	}
}
