package cli

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-db/millrace/internal/backup"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/pgclient"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// serverFiles is a backup.Source over the wire. It has one connection, which its callers take turns at.
type serverFiles struct {
	config *pgconn.Config
	mu     sync.Mutex
	conn   *pgconn.PgConn
}

func dialFiles(ctx context.Context, url string) (*serverFiles, error) {
	config, err := pgclient.ParseURL(url)
	if err != nil {
		return nil, err
	}
	s := &serverFiles{config: config}
	return s, s.connect(ctx)
}

func (s *serverFiles) connect(ctx context.Context) (err error) {
	s.conn, err = pgclient.Connect(ctx, s.config, "Check the URL, or work on the server's directory with --data.")
	return err
}

// query passes each row to visit, in the binary format. Its cells are valid until the next.
func (s *serverFiles) query(ctx context.Context, visit func(cells [][]byte), sql string, args ...any) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	params := make([][]byte, len(args))
	for i, arg := range args {
		params[i] = fmt.Append(nil, arg)
	}
	result := s.conn.ExecParams(ctx, sql, params, nil, nil, []int16{1})
	for result.NextRow() {
		visit(result.Values())
	}
	if _, err := result.Close(); err != nil {
		return pgclient.ConnectionError(err)
	}
	return nil
}

func (s *serverFiles) Pin(ctx context.Context) (p backup.Point, err error) {
	err = s.query(ctx, func(cells [][]byte) {
		p.Snapshot, p.Manifests = binary.BigEndian.Uint64(cells[0]), append(p.Manifests, string(cells[1]))
	}, "SELECT snapshot, manifest FROM millrace.start_backup() ORDER BY shard")
	return p, err
}

func (s *serverFiles) Read(ctx context.Context, p backup.Point, shard int, name string, use func(path string, data []byte) error) error {
	var path string
	var data []byte
	err := s.query(ctx, func(cells [][]byte) {
		if data == nil {
			path, data = string(cells[0]), make([]byte, 0, binary.BigEndian.Uint64(cells[1]))
		}
		data = append(data, cells[2]...)
	}, "SELECT file, bytes, data FROM millrace.backup_file($1, $2, $3)", p.Snapshot, shard, name)
	if err != nil {
		return err
	}
	return sqlerr.Guard(func() error { return use(path, data) })
}

// Unpin connects again if an interrupt has closed the connection.
func (s *serverFiles) Unpin(p backup.Point) {
	ctx, cancel := context.WithTimeout(context.Background(), pgclient.Patience)
	defer cancel()
	if !s.conn.IsClosed() || s.connect(ctx) == nil {
		_ = s.query(ctx, nil, "CALL millrace.drop_snapshot($1, true)", fmt.Sprint(engine.BackupPrefix, p.Snapshot)) // or else it expires
	}
}

// check has the server verify its own files.
func (s *serverFiles) check(ctx context.Context, report func(backup.Verdict)) error {
	return s.query(ctx, func(cells [][]byte) {
		v := backup.Verdict{Path: string(cells[0]), Bytes: int(binary.BigEndian.Uint64(cells[1]))}
		if cells[2] != nil {
			v.Err = errors.New(string(cells[2]))
		}
		report(v)
	}, "SELECT file, bytes, damage FROM millrace.check_files()")
}

func (s *serverFiles) Close() error {
	if s.conn != nil {
		_ = s.conn.Close(context.Background()) // nothing depends on the server's hearing of it
	}
	return nil
}
