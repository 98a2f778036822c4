package etcd

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

func TestURLs(t *testing.T) {
	for url, want := range map[string]string{
		"a:1,b":                        "[a:1 b:2379] millrace : false",
		"etcd://[::1]/":                "[[::1]:2379] millrace : false",
		"etcds://ann:p@%25://@a/sales": "[a:2379] sales ann:p@%:// true",
	} {
		config, name, err := parse(url)
		if got := fmt.Sprintf("%s %s %s:%s %t", config.Endpoints, name, config.Username, config.Password, config.TLS != nil); err != nil || got != want {
			t.Errorf("%s gave %s, %v; want %s", url, got, err, want)
		}
	}
	for url, want := range map[string]string{
		"":                  "host:port",
		"http://a:2379":     "begin with",
		"etcd://a/b/c":      "no slash",
		"etcd://ann@a":      "user:password@",
		"etcd://a?tls=true": "only parameters",
		"etcds://a?cert=c":  "together",
	} {
		if _, _, err := parse(url); !sqlerr.Is(err, sqlerr.InvalidParameterValue) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", url, err, want)
		}
	}
}
