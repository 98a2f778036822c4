package cassandra

import (
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

func TestMalformedURLs(t *testing.T) {
	for url, want := range map[string]string{
		"a:9042/k":                      "begin with",
		"cassandra://a":                 "/keyspace",
		`cassandra://a/k"`:              "/keyspace",
		"cassandra://a/k?replication=0": "from 1 up",
		"cassandra://a/k?tls_key=k":     "together",
	} {
		if _, err := parse(url); !sqlerr.Is(err, sqlerr.InvalidParameterValue) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", url, err, want)
		}
	}
}
