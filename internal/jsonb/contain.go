package jsonb

import (
	"strconv"
	"strings"
)

// Contains is the operator @>. It gives pace a measure of its work as it goes, and stops if that fails.
func (v Value) Contains(part Value, pace func(work int) error) (bool, error) {
	if v.Kind() == Array && part.IsScalar() { // at the top level only
		return v.hasElementContaining(part, pace)
	}
	return v.contains(part, pace)
}

func (v Value) contains(part Value, pace func(int) error) (found bool, err error) {
	switch {
	case v.Kind() != part.Kind():
		return false, nil
	case v.IsScalar():
		return v == part || v.Kind() == Number && v.Number().Cmp(part.Number()) == 0, nil
	}
	c := part.open()
	for i := range c.count {
		if v.Kind() == Array {
			found, err = v.hasElementContaining(c.part(i), pace)
		} else if field := v.Field(string(c.part(i))); field != Absent {
			found, err = field.contains(c.part(c.count+i), pace)
		} else {
			found = false
		}
		if !found {
			return false, err
		}
	}
	return true, nil
}

func (v Value) hasElementContaining(part Value, pace func(int) error) (found bool, err error) {
	c := v.open()
	err = pace(len(v))
	for i := 0; i < c.count && !found && err == nil; i++ {
		found, err = c.part(i).contains(part, pace)
	}
	return found, err
}

// Has is the operator ?: whether s is a key of v, an element of it, or v itself.
func (v Value) Has(s string) bool {
	if v.Kind() != Array {
		return v.isString(s) || v.Field(s) != Absent
	}
	c := v.open()
	for i := range c.count {
		if c.part(i).isString(s) {
			return true
		}
	}
	return false
}

func (v Value) isString(s string) bool { return v.Kind() == String && v.Text() == s }

// Step follows one step of a path: a key of an object, or an index of an array in decimal.
func (v Value) Step(step string) Value {
	if v.Kind() == Array {
		if i, ok := parseIndex(step); ok {
			return v.Element(i)
		}
	}
	return v.Field(step)
}

func parseIndex(step string) (int, bool) {
	i, err := strconv.ParseInt(strings.TrimLeft(step, " \t\n\v\f\r"), 10, 32)
	return int(i), err == nil
}
