//go:build services && linux

package soaktest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// follow reads a stream of events for some seconds, and hangs up.
func (s *soak) follow(path, expected string) func(context.Context) error {
	return func(ctx context.Context) error {
		for stay := min(s.lifetime, 5*time.Second); ctx.Err() == nil; stay *= 2 {
			staying, cancel := context.WithTimeout(ctx, stay)
			events, err := s.server.dialHTTP().call(staying, http.MethodGet, path, "")
			if cancel(); !errors.Is(err, context.DeadlineExceeded) {
				return errors.Join(err, fmt.Errorf("%s ended by itself with %q", path, events[max(0, len(events)-300):]))
			}
			if bytes.Contains(events, []byte(expected)) {
				return nil
			}
		}
		return fmt.Errorf("%s never sent %s", path, expected)
	}
}

func watchPath(sql string) string { return "/v1/watch?interval=1s&sql=" + url.QueryEscape(sql) }

// scanSnapshot reads a new snapshot in chunks. Its rows must add up to what its roll-up says.
func (s *soak) scanSnapshot(ctx context.Context) error {
	session, err := s.server.connect(ctx, "")
	if err != nil {
		return err
	}
	defer session.Close(ctx)
	name := rand.Text()
	splits, err := session.Query(ctx, fmt.Sprintf(`CALL millrace.create_snapshot('%s'); SET millrace.snapshot = '%[1]s';
		SELECT token FROM millrace.start_scan('orders', splits => 2, columns => '{cents}', filter => 'region < 10', snapshot => '%[1]s')`, name))
	if err != nil {
		return err
	}
	rows, cents := 0, 0
	for _, split := range splits {
		for token := split[0]; token != ""; {
			chunk, err := session.Query(ctx, fmt.Sprintf("SELECT count(*), coalesce(sum(cents), 0), max(_token) FROM millrace.chunk('%s', 2000)", token))
			if err != nil {
				return err
			}
			rows, cents, token = rows+number(chunk[0][0]), cents+number(chunk[0][1]), chunk[0][2]
		}
	}
	totals, err := session.Query(ctx, "SELECT sum(orders), sum(cents) FROM by_region WHERE region < 10")
	if err != nil {
		return err
	}
	return errors.Join(compare("a scan", [][]string{row(rows, cents)}, totals), s.server.exec("CALL millrace.drop_snapshot('"+name+"')"))
}
