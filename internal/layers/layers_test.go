package layers

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/millrace-db/millrace"

// A package may import those listed before it in its own layer, and any in the layers that its layer
// uses. Names leave out "internal/", and "." is the root package.
var layers = []layer{
	{name: "values", packages: `invariant reference fileformat kernel sketchbridge sketch split sqlerr telemetry telemetry/prom telemetry/otlp vfs cores memory types numeric datetime jsonb regex vector spill hashtable format codec index
		function expr aggregate window udf catalog auth scan arrowvec stream`},
	{name: "storage", uses: "values", packages: "registry log log/file store store/dir store/cache segment table shard feed cluster"},
	{name: "queries", uses: "values", packages: "sql/ast sql/parse plan sql/bind sql/optimize exec"},
	{name: "database", uses: "values storage queries", packages: "ingest ingest/csv ingest/parquet ingest/json ingest/message ingest/files export subscription rollup backup datadir pgcatalog setting engine"},
	{name: "services", uses: "values storage", packages: "endpoint kafkaclient s3client log/kafka store/s3 store/cassandra registry/etcd"},
	{name: "doors", uses: "values database services", packages: "lobby pgwire pgclient console httpapi bridge . ingest/s3 ingest/kafka"},
	{name: "program", uses: "values storage database services doors", packages: "demo editor shell cli command cmd/millrace"},
	{name: "examples", uses: "values doors", packages: `examples/crimes/madeup examples/parallel-scan examples/event-stream/shop
		examples/jvm-monitor/collect examples/unique-visitors/logs`},
	{name: "testing", uses: "values storage queries database services doors program", packages: `vfs/faultfs stream/streamtest vector/vectortest
		fuzztest log/logtest store/storetest registry/registrytest export/exporttest clustertest compattest kafkatest servicetest nodetest faulttest soaktest pgtest tlstest clienttest sqltest tpchtest manualtest layers typecheck bench/traffic bench/reader bench/fetch
		bench/dashboard`},
}

// confined lists the libraries that only one package may import.
var confined = map[string]string{
	"github.com/sqlc-dev/oliphant": "sql/parse",
	"github.com/spf13/cobra":       "cli",
}

// serviceClients must stay out of the programs that embed the root package.
var serviceClients = []string{
	"github.com/twmb/franz-go", "go.etcd.io", "github.com/minio", "github.com/aws", "gocloud.dev",
	"github.com/apache/cassandra-gocql-driver", "github.com/prometheus", "go.opentelemetry.io",
}

type layer struct{ name, uses, packages string }

// allowed returns what pkg may import, and whether the table lists pkg.
func allowed(pkg string) (below []string, listed bool) {
	for _, own := range layers {
		peers := strings.Fields(own.packages)
		if i := slices.Index(peers, pkg); i >= 0 {
			for _, other := range layers {
				if slices.Contains(strings.Fields(own.uses), other.name) {
					below = append(below, strings.Fields(other.packages)...)
				}
			}
			return append(below, peers[:i]...), true
		}
	}
	return nil, false
}

// A source is what a package is made of on all platforms together, tests apart.
type source struct {
	ours, others []string // imports
	assembly     bool
}

func shortName(dir string) string { return strings.TrimPrefix(dir, "internal/") }

// readSources parses the files itself, since `go list` would see one platform and hide them from
// the test cache.
func readSources(t *testing.T) map[string]source {
	root, sources := os.DirFS("../.."), map[string]source{}
	err := fs.WalkDir(root, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == "." {
			return err
		}
		pkg := shortName(path.Dir(file))
		src := sources[pkg]
		switch {
		case entry.IsDir():
			_, err := fs.Stat(root, file+"/go.mod")
			if ownModule := err == nil; ownModule || entry.Name() == "testdata" || entry.Name()[0] == '.' {
				return fs.SkipDir
			}
			return nil
		case path.Ext(file) == ".s":
			src.assembly = true
		case path.Ext(file) == ".go" && !strings.HasSuffix(file, "_test.go"):
			parsed, err := parser.ParseFile(token.NewFileSet(), "../../"+file, nil, parser.ImportsOnly)
			if err != nil {
				return err
			}
			for _, spec := range parsed.Imports {
				imported := strings.Trim(spec.Path.Value, `"`)
				if dir, ok := strings.CutPrefix(imported, module); ok {
					src.ours = append(src.ours, shortName(path.Clean("."+dir)))
				} else {
					src.others = append(src.others, imported)
				}
			}
		default:
			return nil
		}
		slices.Sort(src.ours)
		src.ours = slices.Compact(src.ours)
		sources[pkg] = src
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return sources
}

func TestImportsPointDown(t *testing.T) {
	for pkg, src := range readSources(t) {
		below, listed := allowed(pkg)
		if !listed {
			t.Errorf("%s is in no layer: add it to the table", pkg)
			continue
		}
		for _, imported := range src.ours {
			if !slices.Contains(below, imported) {
				t.Errorf("%s imports %s: move the shared code down, or pass it in", pkg, imported)
			}
		}
	}
}

func TestEveryListedPackageExists(t *testing.T) {
	sources := readSources(t)
	for _, l := range layers {
		for _, pkg := range strings.Fields(l.packages) {
			if _, ok := sources[pkg]; !ok {
				t.Errorf("%s does not exist: take it out of the table", pkg)
			}
		}
	}
}

func TestLibrariesAndAssemblyAreConfined(t *testing.T) {
	for pkg, src := range readSources(t) {
		if src.assembly && pkg != "kernel" {
			t.Errorf("%s has assembly: it belongs in kernel, with a portable twin", pkg)
		}
		for _, imported := range src.others {
			for library, owner := range confined {
				if strings.HasPrefix(imported, library) && pkg != owner {
					t.Errorf("%s imports %s, which only %s may", pkg, imported, owner)
				}
			}
		}
	}
}

func TestRootLinksNoServiceClient(t *testing.T) {
	sources, linked := readSources(t), []string{"."}
	for i := 0; i < len(linked); i++ {
		src := sources[linked[i]]
		for _, imported := range src.others {
			if slices.ContainsFunc(serviceClients, func(c string) bool { return strings.HasPrefix(imported, c) }) {
				t.Errorf("the root package links %s through %s: wire it in from cli", imported, linked[i])
			}
		}
		for _, imported := range src.ours {
			if !slices.Contains(linked, imported) {
				linked = append(linked, imported)
			}
		}
	}
}
