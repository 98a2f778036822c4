package function

import (
	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/types"
)

func convertTime(from, to types.Kind, env *Env) Kernel {
	switch {
	case from == date && to == timestamp:
		return try1(datetime.Midnight)
	case to == date && (from == timestamp || isUTC(env.Zone)):
		return batch1(func(dst, ts []int64) error {
			for i, t := range ts[:len(dst)] {
				dst[i] = datetime.DateOf(t)
			}
			return nil
		})
	}
	zone := datetime.NewZone(env.Zone)
	switch {
	case from == date:
		return try1(func(day int64) (int64, error) {
			midnight, err := datetime.Midnight(day)
			if err != nil {
				return 0, err
			}
			return checkTimestamp(zone.ToUTC(midnight))
		})
	case from == timestamp:
		return try1(func(wall int64) (int64, error) { return checkTimestamp(zone.ToUTC(wall)) })
	case to == timestamp:
		return try1(func(utc int64) (int64, error) { return checkTimestamp(zone.ToWall(utc)) })
	}
	return batch1(func(dst, ts []int64) error {
		for i, t := range ts[:len(dst)] {
			dst[i] = datetime.DateOf(zone.ToWall(t))
		}
		return nil
	})
}

func checkTimestamp(t int64) (int64, error) {
	if datetime.IsFinite(t) && (t < datetime.MinTimestamp || t > datetime.MaxTimestamp) {
		return 0, datetime.ErrTimestampRange
	}
	return t, nil
}
