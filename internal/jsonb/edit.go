package jsonb

import "github.com/millrace-db/millrace/internal/sqlerr"

func invalid(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

// members adds the elements or pairs [from, to) of a container.
func (b *Builder) members(v Value, from, to int) {
	c := v.open()
	for i := from; i < to; i++ {
		if v.Kind() == Object {
			b.Key(string(c.part(i)))
		}
		b.Value(c.value(v.Kind(), i))
	}
}

// Concat adds x || y: the pairs of two objects, or else an array of the elements of both.
func (b *Builder) Concat(x, y Value) {
	kind := Array
	if x.Kind() == Object && y.Kind() == Object {
		kind = Object
	}
	b.Begin(kind)
	for _, v := range [...]Value{x, y} {
		if v.Kind() == kind {
			b.members(v, 0, v.Len())
		} else {
			b.Value(v)
		}
	}
	b.End()
}

// Without adds v less the keys, or the elements that are strings, for which drop is true.
func (b *Builder) Without(v Value, drop func(string) bool) error {
	if v.IsScalar() {
		return invalid("cannot delete from scalar")
	}
	b.Begin(v.Kind())
	c := v.open()
	for i := range c.count {
		part := c.part(i)
		if v.Kind() == Object && !drop(string(part)) || v.Kind() == Array && (part.Kind() != String || !drop(part.Text())) {
			b.members(v, i, i+1)
		}
	}
	b.End()
	return nil
}

// WithoutElement adds an array less element i, which counts from the end if it is negative.
func (b *Builder) WithoutElement(v Value, i int) error {
	switch {
	case v.IsScalar():
		return invalid("cannot delete from scalar")
	case v.Kind() == Object:
		return invalid("cannot delete from object using integer index")
	case v.Element(i) == Absent:
		b.Value(v)
		return nil
	case i < 0:
		i += v.Len()
	}
	b.Begin(Array)
	b.members(v, 0, i)
	b.members(v, i+1, v.Len())
	b.End()
	return nil
}

// WithoutNulls adds v less the pairs whose value is null, at any depth, and the null elements too if inArrays.
func (b *Builder) WithoutNulls(v Value, inArrays bool) {
	if v.IsScalar() {
		b.Value(v)
		return
	}
	b.Begin(v.Kind())
	for i := range v.Len() {
		if v.Kind() == Array {
			if element := v.Element(i); element.Kind() != Null || !inArrays {
				b.WithoutNulls(element, inArrays)
			}
		} else if key, value := v.Pair(i); value.Kind() != Null {
			b.Key(key)
			b.WithoutNulls(value, inArrays)
		}
	}
	b.End()
}

// An Action is what an Edit does at the end of its path.
type Action uint8

// The actions. Those from Set on add a key that is missing, or an element at the nearer end of an array.
const (
	Delete Action = iota
	Replace
	Set
	InsertBefore
	InsertAfter
	Assign // to a subscript: it also makes the containers on the way, and pads arrays with nulls
)

// An Edit is a change at one place in a value.
type Edit struct {
	Action Action
	Path   []string
	Broken bool // the step after Path is NULL, which is an error if it is reached
	Value  Value
	Expect func(elements int) error // is asked before Assign pads arrays, if it is set
}

// Edited adds v as e changes it.
func (b *Builder) Edited(v Value, e *Edit) error {
	switch {
	case len(e.Path) > MaxDepth:
		return errTooDeep
	case v.IsScalar() && e.Action == Delete:
		return invalid("cannot delete path in scalar")
	case v.IsScalar() && e.Action != Assign:
		return invalid("cannot set path in scalar")
	case len(e.Path) == 0 && !e.Broken, v.Len() == 0 && e.Action < Set:
		b.Value(v)
		return nil
	}
	return b.edit(v, e, 0)
}

func (e *Edit) endsAt(level int) bool { return level == len(e.Path)-1 && !e.Broken }

func (b *Builder) edit(v Value, e *Edit, level int) error {
	switch {
	case level == len(e.Path):
		return sqlerr.New(sqlerr.NullValueNotAllowed, "path element at position %d is null", level+1)
	case v.Kind() == Object:
		return b.editObject(v, e, level)
	case v.Kind() == Array:
		return b.editArray(v, e, level)
	case e.Action == Assign:
		return invalid("cannot replace existing key").WithDetail("The path assumes key is a composite object, but it is a scalar value.")
	}
	b.Value(v)
	return nil
}

func (b *Builder) editObject(v Value, e *Edit, level int) (err error) {
	key := e.Path[level]
	b.Begin(Object)
	for i := range v.Len() {
		if other, _ := v.Pair(i); other != key {
			b.members(v, i, i+1)
		}
	}
	switch old := v.Field(key); {
	case old != Absent && !e.endsAt(level):
		b.Key(key)
		err = b.edit(old, e, level+1)
	case old != Absent && (e.Action == InsertBefore || e.Action == InsertAfter):
		err = invalid("cannot replace existing key").WithHint("Try using the function jsonb_set to replace key value.")
	case old != Absent && e.Action != Delete, e.creates(level):
		b.Key(key)
		err = b.create(e, level+1)
	}
	if err == nil {
		b.End()
	}
	return err
}

func (e *Edit) creates(level int) bool {
	return e.Action == Assign || e.Action >= Set && e.endsAt(level)
}

func (b *Builder) editArray(v Value, e *Edit, level int) (err error) {
	index, ok := parseIndex(e.Path[level])
	if !ok {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, `path element at position %d is not an integer: "%s"`, level+1, e.Path[level])
	}
	old, count, at := v.Element(index), v.Len(), index
	if at < 0 {
		at += count
	}
	if at < 0 && e.Action == Assign {
		return invalid("path element at position %d is out of range: %d", level+1, index)
	}
	if old != Absent && e.endsAt(level) && e.Action == InsertAfter {
		at++
	}
	resume := min(max(at, 0), count)
	b.Begin(Array)
	b.members(v, 0, resume)
	switch {
	case old != Absent && !e.endsAt(level):
		resume, err = at+1, b.edit(old, e, level+1)
	case old != Absent && e.Action != InsertBefore && e.Action != InsertAfter:
		if resume = at + 1; e.Action != Delete {
			b.Value(e.Value)
		}
	case e.creates(level):
		if e.Action == Assign {
			err = b.pad(e, at-count)
		}
		if err == nil {
			err = b.create(e, level+1)
		}
	}
	if err == nil {
		b.members(v, resume, count)
		b.End()
	}
	return err
}

// create adds the value of e inside a container for each step of its path from level on.
func (b *Builder) create(e *Edit, level int) error {
	for _, step := range e.Path[level:] {
		index, isIndex := parseIndex(step)
		if !isIndex {
			b.Begin(Object)
			b.Key(step)
			continue
		}
		b.Begin(Array)
		if err := b.pad(e, index); err != nil {
			return err
		}
	}
	b.Value(e.Value)
	for range e.Path[level:] {
		b.End()
	}
	return nil
}

func (b *Builder) pad(e *Edit, nulls int) error {
	const bytesEach = 5 // a tag and an offset
	if len(b.starts)+nulls > maxBytes/bytesEach {
		return errTooLarge
	}
	if e.Expect != nil && nulls > 0 {
		if err := e.Expect(len(b.starts) + nulls); err != nil {
			return err
		}
	}
	for range nulls {
		b.Null()
	}
	return nil
}
