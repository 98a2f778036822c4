package aggregate

import (
	"encoding"
	"unsafe"

	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// sketchOf is what the types of package sketch have in common.
type sketchOf[S any] interface {
	*S
	Merge(other *S)
	Size() int
	encoding.BinaryAppender
	encoding.BinaryUnmarshaler
}

// sketches is the part of an accumulator that has a sketch for each group. What embeds it supplies Add and Result.
//
// A second argument is a setting, which all rows share. The state is the sketch's binary form and then that setting.
type sketches[S any, P sketchOf[S]] struct {
	groups  []*S   // nil for a group without rows
	held    int    // the bytes of the sketches
	catchUp func() // if not nil, adds the rows that Add has put off

	blank       S              // what a group starts as
	setting     *vector.Vector // nil if there is none, and otherwise empty until a row shows it
	settingName string
	configure   func(setting *vector.Vector) (blank *S, err error)
}

// expect names the setting, if the call has one, and says how to make an empty sketch for it.
func (s *sketches[S, P]) expect(site function.Site, name string, configure func(*vector.Vector) (*S, error)) {
	if len(site.Args) > 1 {
		s.setting, s.settingName, s.configure = vector.New(site.Args[1].Kind.Type()), name, configure
	}
}

// sized makes the configure of a sketch whose setting is an integer.
func sized[S any](create func(int) (*S, error)) func(*vector.Vector) (*S, error) {
	return func(setting *vector.Vector) (*S, error) {
		blank, err := create(int(setting.Ints[0]))
		if err != nil {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%v", err)
		}
		return blank, nil
	}
}

// adopt learns the setting from the second of the columns, or checks that it is the one that it knows.
func (s *sketches[S, P]) adopt(columns []*vector.Vector) error {
	if s.setting == nil {
		return nil
	}
	v := columns[1]
	rows := v.Len
	if v.IsConstant() {
		rows = min(rows, 1)
	}
	for row := range rows {
		switch {
		case v.IsNull(row):
		case s.setting.Len == 0:
			s.setting.AppendRows(v, []uint32{uint32(row)})
			blank, err := s.configure(s.setting)
			if err != nil {
				return err
			}
			s.blank = *blank
		case !vector.Same(s.setting, 0, v, row):
			return sqlerr.New(sqlerr.InvalidParameterValue, "%s must be the same for all rows", s.settingName).WithHint("Use a constant.")
		}
	}
	return nil
}

func (s *sketches[S, P]) Grow(groups int) { s.groups = grown(s.groups, groups) }

func (s *sketches[S, P]) Bytes() int64 { return bytesOf(s.groups) + int64(s.held) }

// of returns a group's sketch. Whoever changes it adds the change in its size to held.
func (s *sketches[S, P]) of(id uint32) *S {
	if s.groups[id] == nil {
		s.groups[id] = new(s.blank)
		s.held += int(unsafe.Sizeof(s.blank))
	}
	return s.groups[id]
}

func (s *sketches[S, P]) complete() {
	if s.catchUp != nil {
		s.catchUp()
	}
}

func (s *sketches[S, P]) merge(id uint32, other *S) {
	sketch := P(s.of(id))
	s.held -= sketch.Size()
	sketch.Merge(other)
	s.held += sketch.Size()
}

func (s *sketches[S, P]) Merge(to Groups, state []*vector.Vector) error {
	if err := s.adopt(state); err != nil {
		return err
	}
	s.complete()
	var other S
	for row, data := range state[0].Strings {
		if state[0].IsNull(row) {
			continue
		}
		if err := P(&other).UnmarshalBinary(vector.AsBytes(data)); err != nil {
			return sqlerr.New(sqlerr.DataCorrupted, "cannot read the state of an aggregate: %v", err)
		}
		if id := to.Of(row); s.groups[id] == nil {
			*s.of(id), other = other, s.blank
			s.held += P(s.groups[id]).Size()
		} else {
			s.merge(id, &other)
		}
	}
	return nil
}

// sketchesOf lets Combine reach the sketches of whatever embeds them.
func (s *sketches[S, P]) sketchesOf() *sketches[S, P] { return s } //nolint:unused // called through a generic interface

func (s *sketches[S, P]) Combine(into []uint32, source Combiner, from []uint32) error {
	return s.combine(into, source, from, s.merge)
}

func (s *sketches[S, P]) Absorb(into []uint32, source Accumulator, from []uint32) error {
	return s.combine(into, source, from, func(id uint32, sketch *S) {
		if s.groups[id] != nil {
			s.merge(id, sketch)
			return
		}
		s.groups[id] = sketch
		s.held += int(unsafe.Sizeof(s.blank)) + P(sketch).Size()
	})
}

func (s *sketches[S, P]) combine(into []uint32, source Accumulator, from []uint32, merge func(id uint32, sketch *S)) error {
	other := source.(interface{ sketchesOf() *sketches[S, P] }).sketchesOf()
	if err := s.adopt([]*vector.Vector{nil, other.setting}); err != nil {
		return err
	}
	s.complete()
	other.complete()
	for i, id := range into {
		if sketch := other.groups[from[i]]; sketch != nil {
			merge(id, sketch)
		}
	}
	return nil
}

func (s *sketches[S, P]) State() ([]*vector.Vector, error) {
	forms, err := s.binaryForms()
	if s.setting == nil {
		return []*vector.Vector{forms}, err
	}
	settings, first := vector.New(s.setting.Type), []uint32{0}
	for _, sketch := range s.groups {
		if sketch == nil {
			settings.PushNull()
		} else {
			settings.AppendRows(s.setting, first)
		}
	}
	return []*vector.Vector{forms, settings}, err
}

func (s *sketches[S, P]) binaryForms() (*vector.Vector, error) {
	return s.build(types.Bytea, func(sketch *S, dst []byte) ([]byte, error) { return P(sketch).AppendBinary(dst) })
}

// build returns the string that write makes of each sketch, or NULL for a group without rows.
func (s *sketches[S, P]) build(kind types.Kind, write func(sketch *S, dst []byte) ([]byte, error)) (_ *vector.Vector, err error) {
	s.complete()
	out := new(vector.Vector)
	out.Reset(kind.Type(), len(s.groups))
	var buffer []byte
	for id, sketch := range s.groups {
		if sketch == nil {
			out.SetNull(id)
			continue
		}
		if buffer, err = write(sketch, buffer[:0]); err != nil {
			return nil, err
		}
		out.Strings[id] = out.CopyBytes(buffer)
	}
	return out, nil
}
