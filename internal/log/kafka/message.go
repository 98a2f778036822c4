package kafka

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
)

const (
	maxInlineBytes = 900 << 10
	pointerKind    = "pointer/"
	pointerKey     = pointerKind + "1" // a message without a key holds the record itself
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A pointer stands in the log for a record that is in the store.
type pointer struct {
	Object   string `json:"object"`
	Bytes    int    `json:"bytes"`
	Checksum uint32 `json:"crc32c"`
}

func (p *partition) encode(ctx context.Context, record []byte) (*kgo.Record, error) {
	message := &kgo.Record{Topic: p.topic.name, Partition: p.number, Value: record}
	if len(record) <= maxInlineBytes {
		return message, nil
	}
	to := pointer{store.UniqueName(".record"), len(record), crc32.Checksum(record, castagnoli)}
	w, err := p.large.Create(ctx, to.Object)
	if err != nil {
		return nil, err
	}
	defer w.Abort()
	if _, err := w.Write(record); err != nil {
		return nil, err
	}
	if err := w.Commit(); err != nil {
		return nil, err
	}
	message.Key = []byte(pointerKey)
	message.Value, err = json.Marshal(to)
	return message, err
}

func (p *partition) decode(ctx context.Context, message *kgo.Record) (record []byte, err error) {
	if len(message.Key) == 0 {
		return message.Value, nil
	}
	var version int
	if _, err := fmt.Sscanf(string(message.Key), pointerKind+"%d", &version); err == nil && version > 1 {
		return nil, sqlerr.NewerFormat(p.describe(uint64(message.Offset)+1), version, 1)
	}
	var to pointer
	if string(message.Key) != pointerKey || json.Unmarshal(message.Value, &to) != nil || store.CheckName(to.Object) != nil {
		return nil, p.damaged(uint64(message.Offset)+1, "was written by another program")
	}
	data, release, err := p.large.Open(ctx, to.Object)
	if err != nil {
		return nil, err
	}
	defer release()
	if err := sqlerr.Guard(func() error { record = bytes.Clone(data); return nil }); err != nil {
		return nil, err
	}
	if len(record) != to.Bytes || crc32.Checksum(record, castagnoli) != to.Checksum {
		return nil, sqlerr.Corrupt(to.Object, "it does not have the length and checksum that the log gives")
	}
	return record, nil
}

func (p *partition) damaged(seq uint64, format string, args ...any) error {
	return sqlerr.New(sqlerr.DataCorrupted, "%s %s", p.describe(seq), fmt.Sprintf(format, args...))
}

func (p *partition) describe(seq uint64) string {
	return fmt.Sprintf("record %d of partition %d of Kafka topic %q", seq, p.number, p.topic.name)
}
