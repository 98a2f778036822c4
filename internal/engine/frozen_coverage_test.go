package engine_test

import (
	"encoding/binary"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"math"
	"path"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/log/file"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sql/bind"
	"github.com/millrace-db/millrace/internal/store/storetest"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/udf"
)

// stateKinds are the types for which an aggregate may have states of their own.
var stateKinds = []types.Kind{
	types.Int2, types.Int4, types.Int8, types.Numeric, types.Float4, types.Float8, types.Interval, types.Bool, types.Text, types.Bytea,
}

func identityOf(f *aggregate.Func) string { return fmt.Sprint(f.Name, f.Args) }

// storedAggregates returns a call over the table measures for each overload that a roll-up can keep.
func storedAggregates(t *testing.T) map[string]string {
	calls := map[string]string{}
	for _, entry := range aggregate.Reference() {
		name, _, _ := strings.Cut(entry.Signatures[0], "(")
		second, secondKind, known := "id", types.Int4, aggregate.IsOrderedSet(name) || name == "string_agg"
		switch name {
		case "approx_percentile":
			second, secondKind = "0.5::float8", types.Float8
		case "approx_top_k":
			second = "12"
		}
		for _, kind := range stateKinds {
			args := "c_" + kind.Type().ShortName()
			f, err := aggregate.Resolve(name, []types.Type{kind.Type()})
			if err != nil {
				args += ", " + second
				f, err = aggregate.Resolve(name, []types.Type{kind.Type(), secondKind.Type()})
			}
			if known = known || err == nil; err == nil && f.Mergeable() && calls[identityOf(f)] == "" {
				calls[identityOf(f)] = steadyCall(f, args)
			}
		}
		if !known {
			t.Fatalf("no call of %s can be made: say here which arguments it takes", name)
		}
	}
	return calls
}

// steadyCall gives an answer that does not depend on the order in which states merge.
func steadyCall(f *aggregate.Func, args string) string {
	call := f.Name + "(" + args + ")"
	if f.Name == "any_value" {
		call += " FILTER (WHERE id <= 2)"
	}
	switch {
	case strings.HasPrefix(f.Name, "hll_"):
		return "hll_sketch_estimate(" + call + ")"
	case f.Result.Kind == types.Float4 || f.Result.Kind == types.Float8:
		return "round(" + call + "::numeric, 3)"
	}
	return call
}

// storedNumbers lists the constants of a type whose values are stored, as "package.type value". Each must spell its value out.
func storedNumbers(t *testing.T, pkg, typeName string) (found []string) {
	sources, err := filepath.Glob("../" + pkg + "/*.go")
	must(t, err)
	for _, source := range sources {
		parsed, err := parser.ParseFile(token.NewFileSet(), source, nil, parser.SkipObjectResolution)
		must(t, err)
		for _, decl := range parsed.Decls {
			group, ok := decl.(*ast.GenDecl)
			for i := 0; ok && group.Tok == token.CONST && i < len(group.Specs); i++ {
				if spec := group.Specs[i].(*ast.ValueSpec); fmt.Sprint(spec.Type) == typeName {
					literal, spelled := spec.Values[0].(*ast.BasicLit)
					if !spelled {
						t.Fatalf("%s.%s is stored, so its value must be a literal", pkg, spec.Names[0])
					}
					found = append(found, pkg+"."+typeName+" "+strings.Trim(literal.Value, `"`))
				}
			}
		}
	}
	if len(found) == 0 {
		t.Fatalf("there are no constants of %s.%s", pkg, typeName)
	}
	return found
}

// storedFields lists the fields of a type that is stored as JSON, and those within them.
func storedFields(t *testing.T, of reflect.Type) (found []string) {
	switch of.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return storedFields(t, of.Elem())
	case reflect.Struct:
		for field := range of.Fields() {
			if tag := field.Tag.Get("json"); field.IsExported() && tag != "-" {
				if tag == "" && !field.Anonymous {
					t.Errorf("%s.%s is stored under its Go name: give it a json tag", of, field.Name)
				}
				found = append(append(found, of.String()+"."+field.Name), storedFields(t, field.Type)...)
			}
		}
	default:
	}
	return found
}

// usage is what the samples hold.
type usage map[string]bool

// noteValue notes the fields that are set, and the values of named numbers and strings.
func (u usage) noteValue(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Pointer && !v.IsNil():
		u.noteValue(v.Elem())
	case kind == reflect.Map, kind == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		if kind == reflect.Map {
			for entries := v.MapRange(); entries.Next(); {
				u.noteValue(entries.Value())
			}
		}
		for i := 0; kind == reflect.Slice && i < v.Len(); i++ {
			u.noteValue(v.Index(i))
		}
	case kind == reflect.Struct && v.Type().Name() != "File" && v.Type().Name() != "Batch":
		for field, value := range v.Fields() {
			if !value.IsZero() {
				u[v.Type().String()+"."+field.Name] = true
			}
			u.noteValue(value)
		}
	case kind == reflect.Uint8:
		u[fmt.Sprint(v.Type(), " ", v.Uint())] = true
	case kind == reflect.String:
		u[fmt.Sprint(v.Type(), " ", v.String())] = true
	}
}

// noteSegment follows docs/formats/segment.md.
func (u usage) noteSegment(data []byte) {
	le, end := binary.LittleEndian, len(data)-16
	section := func(reference []byte) []byte { return data[le.Uint64(reference):][:le.Uint32(reference[8:])] }
	footer := data[end-int(le.Uint32(data[end:])):]
	for i := range int(le.Uint16(footer[4:])) {
		column := footer[24+57*i:]
		u["a column of "+types.Kind(column[4]).String()] = true
		for directory := section(column[9:]); len(directory) > 0; directory = directory[16:] {
			for i, what := range []string{"encoding", "layout", "nullity"} {
				u[fmt.Sprint("codec.", what, " ", section(directory)[i])] = true
			}
		}
	}
}

func (u usage) noteManifest(t *testing.T, name string, data []byte) {
	m, err := shard.DecodeManifest(name, data)
	must(t, err)
	u.noteValue(reflect.ValueOf(m))
	functions, err := udf.NewSet(sampleOptions(0).Functions, bind.CheckFunctionName)
	must(t, err)
	for _, view := range m.Catalog.Views {
		if view.Rollup != nil && !u[view.SQL] {
			u[view.SQL] = true
			r, err := bind.Rollup(m.Catalog, functions, view)
			must(t, err)
			for _, call := range r.Query.Calls {
				u[identityOf(call.Func)] = true
			}
		}
	}
}

func (u usage) noteSample(t *testing.T, s sample) {
	disk, port := diskOf(t, s.files), shard.NewPort(shard.Config{Store: storetest.NewMemory()})
	for name, data := range s.files {
		switch {
		case shard.SegmentObject.Names(name):
			u.noteSegment(data)
		case shard.ManifestObject.Names(name):
			u.noteManifest(t, name, data)
		case path.Base(name) == "INDEX":
			file.Verify(disk, path.Dir("/"+name), func(_ uint64, record []byte) error {
				changes, release, err := port.Review(t.Context(), shard.Proposal{Record: record})
				must(t, err)
				defer release()
				u.noteValue(reflect.ValueOf(changes))
				return nil
			})
		}
	}
}

func TestFrozenDataUsesAllThatCanBeStored(t *testing.T) {
	t.Parallel()
	used := usage{ // which only damage and a restore leave
		"shard.Manifest.Failed": true, "catalog.Catalog.FirstBatch": true,
	}
	for _, s := range readSamples(t) {
		used.noteSample(t, s)
	}
	wanted := append(storedFields(t, reflect.TypeFor[shard.Manifest]()), storedFields(t, reflect.TypeFor[catalog.Edit]())...)
	for _, numbered := range [][2]string{
		{"codec", "encoding"}, {"codec", "layout"}, {"codec", "nullity"}, {"shard", "kind"}, {"table", "ExpectationKind"}, {"catalog", "Role"},
	} {
		wanted = append(wanted, storedNumbers(t, numbered[0], numbered[1])...)
	}
	for identity := range storedAggregates(t) {
		wanted = append(wanted, identity)
	}
	c := connect(t, openInMemory(t))
	for kind := range types.Kind(math.MaxUint8) {
		if kind.Valid() && c.answer(fmt.Sprintf("CREATE TABLE t%d (v %s)", kind, kind)) == "CREATE TABLE" {
			wanted = append(wanted, "a column of "+kind.String())
		}
	}
	for _, what := range wanted {
		if !used[what] {
			used[what] = true
			t.Errorf("no frozen sample has %s: add one, as docs/compatibility.md says", what)
		}
	}
}
