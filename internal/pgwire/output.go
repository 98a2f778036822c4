package pgwire

import (
	"context"
	"encoding/binary"
	"io"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// flushAt is how much output is gathered before it is written unasked.
const flushAt = 64 << 10

// output gathers whole messages, so that a small query is answered in one write. A failure ends the connection's
// context, so senders need not check each message.
type output struct {
	socket io.Writer
	end    context.CancelCauseFunc
	buffer []byte
	stall  stallAlarm
	broken bool // a write failed, perhaps within a message
}

func (out *output) send(message pgproto3.BackendMessage) {
	buffer, err := message.Encode(out.buffer)
	if err != nil {
		out.end(err)
		return
	}
	if out.buffer = buffer; len(buffer) >= flushAt {
		out.flush()
	}
}

func (out *output) flush() {
	for piece := range slices.Chunk(out.buffer, 4*flushAt) { // so that a long row is not taken for a stall
		if out.broken {
			break
		}
		out.stall.start()
		_, err := out.socket.Write(piece)
		if out.stall.stop(); err != nil {
			out.broken = true
			out.end(errClientGone)
		}
	}
	if out.buffer = out.buffer[:0]; cap(out.buffer) > 4*flushAt {
		out.buffer = nil
	}
}

// formats are the format codes of a Bind message: none for all text, one for all, or one each.
type formats []int16

func (f formats) of(i int) int16 {
	if len(f) == 0 {
		return pgproto3.TextFormat
	}
	return f[min(i, len(f)-1)]
}

func (out *output) describe(columns []engine.Column, origins []engine.Origin, f formats) {
	if columns == nil {
		out.send(&pgproto3.NoData{})
		return
	}
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, column := range columns {
		fields[i] = pgproto3.FieldDescription{
			Name:         []byte(column.Name),
			DataTypeOID:  column.Type.OID(),
			DataTypeSize: column.Type.Size(),
			TypeModifier: column.Type.Typmod(),
			Format:       f.of(i),
		}
		if origins != nil {
			fields[i].TableOID, fields[i].TableAttributeNumber = origins[i].Table, origins[i].Column
		}
	}
	out.send(&pgproto3.RowDescription{Fields: fields})
}

func printersFor(columns []engine.Column, f formats, zone *time.Location) []format.Printer {
	printers := make([]format.Printer, len(columns))
	for i, column := range columns {
		if f.of(i) == pgproto3.BinaryFormat {
			printers[i] = format.BinaryPrinter(column.Type)
		} else {
			printers[i] = format.TextPrinter(column.Type, zone)
		}
	}
	return printers
}

// sendRows encodes rows [from, to) as DataRow messages. It runs under sqlerr.Guard, and a row joins the buffer
// only once it is whole, so a fault leaves the stream of messages intact.
func (out *output) sendRows(batch *vector.Batch, from, to int, printers []format.Printer) error {
	for row := from; row < to; row++ {
		start := len(out.buffer)
		buffer := append(out.buffer, 'D', 0, 0, 0, 0, byte(len(printers)>>8), byte(len(printers)))
		for i, column := range batch.Cols {
			buffer = append(buffer, 0xFF, 0xFF, 0xFF, 0xFF) // the length of a NULL
			if column.Nulls == nil || !column.Nulls.Get(row) {
				value := len(buffer)
				buffer = printers[i](buffer, column, row)
				binary.BigEndian.PutUint32(buffer[value-4:], uint32(len(buffer)-value))
			}
		}
		length := len(buffer) - start - 1
		if length > math.MaxInt32 {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "a row of %d bytes is too long to send", length)
		}
		binary.BigEndian.PutUint32(buffer[start+1:], uint32(length))
		if out.buffer = buffer; len(buffer) >= flushAt {
			if out.flush(); out.broken {
				return errClientGone
			}
		}
	}
	return nil
}

// response words an error or notice. Its position, in bytes of script, becomes one in characters.
func response(severity string, e *sqlerr.Error, script string) *pgproto3.ErrorResponse {
	r := &pgproto3.ErrorResponse{
		Severity:            severity,
		SeverityUnlocalized: severity,
		Code:                string(e.Code),
		Message:             printable(e.Message),
		Detail:              printable(e.Detail),
		Hint:                printable(e.Hint),
		Where:               printable(e.Where),
	}
	if e.Offset > 0 && script != "" {
		r.Position = int32(utf8.RuneCountInString(script[:min(e.Offset-1, len(script))])) + 1
	}
	return r
}

// printable mends text that quotes bad input: a NUL would end its field early, and clients decode it as UTF-8.
func printable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}
