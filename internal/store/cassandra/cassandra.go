// Package cassandra keeps a cluster's objects in a keyspace of Apache Cassandra.
//
// An object is a row of the table objects, which is written last, and the chunks that it names. All is read and written
// at LOCAL_QUORUM. Chunks that no row may name are listed in the table loose, so that those of a process which died
// are found and deleted. docs/formats/cassandra.md has the layout.
package cassandra

import (
	"context"
	"errors"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"github.com/millrace-db/millrace/internal/endpoint"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
)

const patience = 10 * time.Second // with one statement, over all its attempts

var syntax = endpoint.Syntax{
	Name:        "Cassandra URL",
	Example:     "cassandra://user:password@host:9042,host:9042/keyspace?dc=east&replication=3&tls=true",
	DefaultPort: "9042",
	Parameters:  []string{"dc", "replication", "tls", "tls_ca", "tls_cert", "tls_key"},
	TLSPrefix:   "tls_",
}

var validKeyspace = regexp.MustCompile(`^[a-z][a-z0-9_]{0,47}$`)

type bucket struct {
	session         *gocql.Session
	hosts, keyspace string

	stop      context.CancelFunc
	reclaimer sync.WaitGroup
}

type settings struct {
	cluster      *gocql.ClusterConfig
	keyspace, dc string
	replication  int // or 0
}

// Open connects to cassandra://[user:password@]host[:port][,host[:port]]/keyspace[?parameters], and creates the
// keyspace and its tables if they are missing.
func Open(ctx context.Context, url string) (store.Bucket, error) {
	s, err := parse(url)
	if err != nil {
		return nil, err
	}
	b := &bucket{hosts: strings.Join(s.cluster.Hosts, ","), keyspace: s.keyspace}
	if b.session, err = s.cluster.CreateSession(); err != nil {
		return nil, b.explain(ctx, err)
	}
	if err := b.setUp(ctx, s); err != nil {
		b.session.Close()
		return nil, err
	}
	life, stop := context.WithCancel(context.Background())
	b.stop = stop
	b.reclaimer.Go(func() { b.keepReclaiming(life) })
	return b, nil
}

func parse(url string) (s settings, err error) {
	rest, ok := strings.CutPrefix(url, "cassandra://")
	if !ok {
		return s, syntax.Malformed("it must begin with cassandra://")
	}
	address, err := syntax.Parse(rest)
	if err != nil {
		return s, err
	}
	s = settings{cluster: gocql.NewCluster(address.Hosts...), keyspace: address.Path, dc: address.Given.Get("dc")}
	if !validKeyspace.MatchString(s.keyspace) {
		return s, syntax.Malformed("the /keyspace after the servers has up to 48 lower-case letters, digits and underscores")
	}
	if given := address.Given.Get("replication"); given != "" {
		if s.replication, err = strconv.Atoi(given); err != nil || s.replication < 1 {
			return s, syntax.Malformed("replication must be a number from 1 up")
		}
	}
	c := s.cluster
	c.Consistency, c.DefaultIdempotence = gocql.LocalQuorum, true
	c.RetryPolicy = &gocql.SimpleRetryPolicy{NumRetries: 2}
	c.Timeout, c.ConnectTimeout, c.ReconnectInterval = patience/2, patience/2, time.Second
	c.ReconnectionPolicy = &gocql.ConstantReconnectionPolicy{MaxRetries: 1}
	nearest := gocql.RoundRobinHostPolicy()
	if s.dc != "" {
		nearest = gocql.DCAwareRoundRobinPolicy(s.dc)
		c.HostFilter = gocql.DataCenterHostFilter(s.dc) // another's local quorum may not have our writes
	}
	c.PoolConfig.HostSelectionPolicy = gocql.TokenAwareHostPolicy(nearest)
	if address.User != "" {
		c.Authenticator = gocql.PasswordAuthenticator{Username: address.User, Password: address.Password}
	}
	secure, err := syntax.TLS(address.Given, os.ReadFile)
	if secure != nil {
		c.SslOpts = &gocql.SslOptions{Config: secure, EnableHostVerification: true}
	}
	return s, err
}

func (b *bucket) Store(name string) store.Store { return &namespace{b, name} }

func (b *bucket) Close() error {
	b.stop()
	b.reclaimer.Wait()
	b.session.Close()
	return nil
}

// query takes a statement in which $ stands for the keyspace.
func (b *bucket) query(statement string, values ...any) *gocql.Query {
	return b.session.Query(strings.ReplaceAll(statement, "$", `"`+b.keyspace+`"`), values...)
}

func (b *bucket) exec(ctx context.Context, statement string, values ...any) error {
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return b.explain(ctx, b.query(statement, values...).ExecContext(bounded))
}

// row reads a query's first row, if it has one.
func (b *bucket) row(ctx context.Context, q *gocql.Query, into ...any) (found bool, _ error) {
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := q.ScanContext(bounded, into...)
	if errors.Is(err, gocql.ErrNotFound) {
		return false, nil
	}
	return err == nil, b.explain(ctx, err)
}

func (b *bucket) explain(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return sqlerr.New(sqlerr.IOError, "Cassandra at %s did not answer within %v", b.hosts, patience)
	}
	failure := sqlerr.New(sqlerr.IOError, "could not use keyspace %q of Cassandra at %s: %w", b.keyspace, b.hosts, err)
	if refusal, ok := errors.AsType[gocql.RequestError](err); ok && refusal.Code() == gocql.ErrCodeUnauthorized {
		failure.Code = sqlerr.InsufficientPrivilege
		return failure.WithHint("The Cassandra role needs SELECT and MODIFY on the keyspace, and CREATE until its tables exist.")
	}
	return failure
}
