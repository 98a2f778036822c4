package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/millrace-db/millrace/internal/cluster"
	"github.com/millrace-db/millrace/internal/datadir"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/log"
	"github.com/millrace-db/millrace/internal/log/kafka"
	"github.com/millrace-db/millrace/internal/registry/etcd"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/store/cache"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// serviceFlags name what a cluster runs on, and how it is made.
type serviceFlags struct {
	etcd, kafka, store string
	shards, replicas   string
	kafkaSync          string
}

func (f *serviceFlags) addFlags(command *cobra.Command) {
	textFlag(command, &f.etcd, "etcd", "", "join or make the cluster at this etcd:// `URL`")
	textFlag(command, &f.kafka, "kafka", "", "keep the cluster's log at this kafka:// `URL`")
	textFlag(command, &f.store, "store", "", "keep the cluster's files at this "+storeSchemes()+" `URL`")
	textFlag(command, &f.shards, "shards", "", "give a new database `N` shards, a power of two; a cluster has 16 by default")
	textFlag(command, &f.replicas, "replicas", "", "hold each shard on `N` nodes; at first 2")
	textFlag(command, &f.kafkaSync, "kafka-sync", "true", "have Kafka sync each write to a new topic, a `BOOL`")
}

func (f *serviceFlags) given() bool { return f.etcd != "" || f.kafka != "" || f.store != "" }

// closers are closed last to first.
type closers []io.Closer

func (c closers) Close() (err error) {
	for _, closer := range slices.Backward(c) {
		err = errors.Join(err, closer.Close())
	}
	return err
}

// connect adds what it opens to opened, also if it fails.
func (f *serviceFlags) connect(ctx context.Context, opened *closers) (config cluster.Config, err error) {
	if f.etcd == "" || f.kafka == "" || f.store == "" {
		return config, sqlerr.New(sqlerr.InvalidParameterValue, "a cluster needs all of --etcd, --kafka and --store")
	}
	sync, syncErr := strconv.ParseBool(f.kafkaSync)
	if syncErr != nil {
		return config, sqlerr.New(sqlerr.InvalidParameterValue, "--kafka-sync must be true or false, not %q", f.kafkaSync)
	}
	var shardsErr error
	config.Shards, shardsErr = count("--shards", f.shards)
	if config.Replicas, err = count("--replicas", f.replicas); err != nil || shardsErr != nil {
		return config, cmp.Or(shardsErr, err)
	}
	bucket, err := openBucket(ctx, f.store)
	if err != nil {
		return config, err
	}
	*opened = append(*opened, bucket)
	if config.Registry, err = etcd.Open(ctx, f.etcd); err != nil {
		return config, err
	}
	*opened = append(*opened, config.Registry)
	remote := func(shard int) store.Store { return bucket.Store(cluster.StoreName(shard)) }
	config.Store = remote
	config.OpenTopic = func(ctx context.Context, partitions int, id string) (log.Topic, error) {
		topic := kafka.Config{URL: f.kafka, DefaultTopic: engine.Name, Partitions: partitions, ID: id, NoSync: !sync}
		for i := range partitions {
			topic.Stores = append(topic.Stores, remote(i))
		}
		return kafka.Open(ctx, topic)
	}
	return config, nil
}

// nodeFlags make a server one node of a cluster.
type nodeFlags struct {
	serviceFlags
	peer, advertise, zone  string
	minNodes, lease, cache string
}

func (f *nodeFlags) addFlags(command *cobra.Command) {
	f.serviceFlags.addFlags(command)
	textFlag(command, &f.peer, "peer", "127.0.0.1:7544", "listen for the cluster's other nodes at this `ADDR`")
	textFlag(command, &f.advertise, "advertise", "", "have nodes and clients reach this one at `HOST` or HOST:PORT; by default --peer")
	textFlag(command, &f.zone, "zone", "", "keep a shard's replicas in zones of different `NAME`s")
	textFlag(command, &f.minNodes, "min-nodes", "1", "place a new cluster's shards once `N` nodes have joined")
	textFlag(command, &f.lease, "lease", cluster.DefaultLease.String(), "count this node as gone after a silence of this `DURATION`")
	textFlag(command, &f.cache, "cache-size", "10GiB", "keep up to this `SIZE` of the cluster's files in --data")
}

// refuseAlone keeps a flag from being ignored.
func (f *nodeFlags) refuseAlone() error {
	if f.replicas != "" || f.advertise != "" || f.zone != "" || f.minNodes != "1" {
		return sqlerr.New(sqlerr.InvalidParameterValue, "--replicas, --advertise, --zone and --min-nodes are for a cluster").
			WithHint("Name one with --etcd, --kafka and --store.")
	}
	return nil
}

// join opens a cluster's database. Clients reach this node at the ports of pg and web.
func (f *nodeFlags) join(ctx context.Context, dir storage, files ingest.Access, pg, web *net.TCPAddr, opened *closers) (*engine.DB, error) {
	if datadir.Exists(dir.data) {
		return nil, sqlerr.New(sqlerr.WrongObjectType, "directory %s holds a database of one machine", dir.data).
			WithHint("A node needs a directory of its own. To bring the data along, back it up and restore it into the cluster.")
	}
	options, err := dir.options(files)
	if err != nil {
		return nil, err
	}
	config, err := f.connect(ctx, opened)
	if err != nil {
		return nil, err
	}
	if config.MinNodes, err = count("--min-nodes", f.minNodes); err != nil {
		return nil, err
	}
	if config.Lease, err = time.ParseDuration(f.lease); err != nil || config.Lease < 2*time.Second {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "--lease must be a duration of at least 2s, not %q", f.lease)
	}
	if config.Store, err = f.cached(dir.data, config.Store, &options.Telemetry, opened); err != nil {
		return nil, err
	}
	if config.Listener, config.Name, err = f.listen(); err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(config.Name)
	config.Zone, config.PG, config.HTTP = f.zone, reachedAt(host, pg), reachedAt(host, web)
	spill := filepath.Join(dir.data, "spill")
	if err := os.MkdirAll(spill, 0o700); err != nil {
		return nil, errors.Join(err, config.Listener.Close())
	}
	return engine.Join(ctx, config, spill, options)
}

func (f *nodeFlags) cached(data string, remote func(shard int) store.Store, observed *telemetry.Options, opened *closers) (func(shard int) store.Store, error) {
	size, err := humanize.ParseBytes(f.cache)
	if err != nil || size == 0 || size > math.MaxInt64 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "--cache-size must be a size such as 50GiB, not %q", f.cache)
	}
	local, err := cache.Open(filepath.Join(data, "cache"), int64(size))
	if err != nil {
		return nil, err
	}
	*opened, observed.Sources = append(*opened, local), append(observed.Sources, cacheMetrics(local))
	return func(shard int) store.Store { return local.Wrap(cluster.StoreName(shard), remote(shard)) }, nil
}

func (f *nodeFlags) listen() (_ net.Listener, name string, _ error) {
	address, err := resolve("--peer", f.peer)
	if err != nil {
		return nil, "", err
	}
	if f.advertise == "" && (address.IP == nil || address.IP.IsUnspecified()) {
		return nil, "", sqlerr.New(sqlerr.InvalidParameterValue, "--peer %s does not tell other nodes where this one is", f.peer).
			WithHint("Add --advertise with this machine's name or address.")
	}
	listener, err := listen("--peer", address)
	if err != nil {
		return nil, "", err
	}
	address = listener.Addr().(*net.TCPAddr)
	if _, _, err := net.SplitHostPort(f.advertise); err == nil {
		return listener, f.advertise, nil
	}
	return listener, net.JoinHostPort(cmp.Or(f.advertise, address.IP.String()), strconv.Itoa(address.Port)), nil
}

// reachedAt gives an address that listens everywhere the node's own host.
func reachedAt(host string, address *net.TCPAddr) string {
	if address.IP != nil && !address.IP.IsUnspecified() {
		return address.String()
	}
	return net.JoinHostPort(host, strconv.Itoa(address.Port))
}
