package vfs_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs"
)

func TestOnlyTheSpenderGetsTheRoomOfAReserve(t *testing.T) {
	path := filepath.Join(t.TempDir(), "RESERVE")
	size := func() int64 {
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		return info.Size()
	}
	reserve := vfs.NewReserve(vfs.OS, path)
	own, other := reserve.NewShare(), reserve.NewShare()
	if own.Raise(4000) != nil || other.Raise(8000) != nil || size() < 12000 {
		t.Fatalf("%d bytes are kept back", size())
	}
	err := own.Spend(t.Context(), func(ctx context.Context) error {
		if size() > 0 {
			return syscall.ENOSPC
		}
		_, err := other.Yielding(t.Context(), io.Discard).Write([]byte("x"))
		if raised := other.Raise(1); !sqlerr.Is(err, sqlerr.DiskFull) || !sqlerr.Is(raised, sqlerr.DiskFull) {
			t.Errorf("meanwhile another's write gave %v, and its claim %v", err, raised)
		}
		_, err = own.Yielding(ctx, io.Discard).Write([]byte("x"))
		return err
	})
	if err != nil || other.Raise(1) != nil || size() < 12000 {
		t.Fatalf("spending gave %v, and %d bytes are kept back afterwards", err, size())
	}
}
