package httpapi

import (
	"fmt"
	"slices"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/millrace-db/millrace/internal/compattest"
)

// The other tests hold the server to openapi.yaml.
func TestPromisedRoutes(t *testing.T) {
	var offered []string
	add := func(format string, args ...any) { offered = append(offered, fmt.Sprintf(format, args...)) }
	// A named schema is listed once, under its name.
	var addSchema func(owner string, schema *openapi3.SchemaRef)
	addSchema = func(owner string, schema *openapi3.SchemaRef) {
		if schema == nil {
			return
		}
		if schema.Ref != "" {
			add("%s is %s", owner, schema.Ref)
			return
		}
		s := schema.Value
		add("%s %v", owner, s.Type.Slice())
		for _, value := range s.Enum {
			add("%s may be %v", owner, value)
		}
		for name, field := range s.Properties {
			addSchema(owner+" ."+name, field)
		}
		for _, variant := range slices.Concat(s.OneOf, s.AnyOf, s.AllOf) {
			addSchema(owner, variant)
		}
		addSchema(owner+" item", s.Items)
	}
	addContent := func(owner string, content openapi3.Content) {
		for name, media := range content {
			add("%s %s", owner, name)
			addSchema(owner+" "+name, media.Schema)
		}
	}
	for name, schema := range spec().Components.Schemas {
		addSchema("schema "+name, schema)
	}
	for path, item := range spec().Paths.Map() {
		for method, operation := range item.Operations() {
			route := method + " " + path
			var required []string
			for _, p := range slices.Concat(item.Parameters, operation.Parameters) {
				if addSchema(route+" "+p.Value.In+" "+p.Value.Name, p.Value.Schema); p.Value.Required {
					required = append(required, p.Value.Name)
				}
			}
			add("%s requires %v", route, slices.Sorted(slices.Values(required)))
			if body := operation.RequestBody; body != nil {
				addContent(route+" takes", body.Value.Content)
			}
			for status, response := range operation.Responses.Map() {
				add("%s gives %s", route, status)
				addContent(route+" gives "+status, response.Value.Content)
				for header := range response.Value.Headers {
					add("%s gives %s header %s", route, status, header)
				}
			}
		}
	}
	compattest.Check(t, "http", offered)
}
