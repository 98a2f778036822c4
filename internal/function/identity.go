package function

import (
	"slices"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// An Identity is enough to find a Func again in another process.
type Identity struct {
	Name   string
	Args   []types.Type
	Result types.Type
	Zone   string
	Custom bool
}

// Identity returns that of f.
func (f *Func) Identity() Identity { return Identity{f.Name, f.Args, f.Result, f.Zone, f.Custom} }

// Find returns the function, which is not Custom.
func (id Identity) Find() (*Func, error) {
	found := id.find()
	if found == nil || found.Result != id.Result {
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "the plan calls %s in a form that this version does not have", id.Name)
	}
	if id.Zone == "" {
		return found, nil
	}
	zone, err := datetime.SettingZone(id.Zone)
	if err != nil {
		return nil, err
	}
	return found.InZone(zone), nil
}

func (id Identity) find() (f *Func) {
	for _, t := range append(slices.Clip(id.Args), id.Result) {
		if !t.Kind.Valid() {
			return nil
		}
	}
	switch {
	case id.Name == castName && len(id.Args) == 1:
		f, _ = Cast(id.Args[0], id.Result, Explicit)
	case id.Name == assignmentCastName && len(id.Args) == 1:
		f, _ = Cast(id.Args[0], id.Result, Assignment)
	default:
		f, _ = overload(id.Name, id.Args)
	}
	return f
}
