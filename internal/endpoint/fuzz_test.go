package endpoint

import (
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

func FuzzParse(f *testing.F) {
	f.Add("p@ss:/?%", "a:1,[::1]/name?tls=true")
	f.Add("", "a:0?tls=%")
	syntax := Syntax{DefaultPort: "1", Parameters: []string{"tls"}}
	f.Fuzz(func(t *testing.T, password, rest string) {
		const mark = "s3cr3t"
		password = mark + password
		_, err := syntax.Parse("user:" + password + rest) // the @ may have been forgotten
		if err != nil && (!sqlerr.Is(err, sqlerr.InvalidParameterValue) || strings.Contains(err.Error(), mark)) {
			t.Fatal(err)
		}
		a, err := syntax.Parse("user:" + url.PathEscape(password) + "@" + strings.ReplaceAll(rest, "@", ""))
		if err != nil {
			return
		}
		if a.User != "user" || a.Password != password {
			t.Fatalf("the login came back as %q, %q", a.User, a.Password)
		}
		for _, host := range a.Hosts {
			if _, _, err := net.SplitHostPort(host); err != nil {
				t.Fatal(err)
			}
		}
	})
}
