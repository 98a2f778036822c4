package cli

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/millrace-db/millrace/internal/backup"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store/s3"
	"github.com/millrace-db/millrace/internal/vfs"
)

// backupStore follows the prefix in S3.
const backupStore = "backups"

// openBackups opens the folder or the S3 prefix that holds backups.
func openBackups(ctx context.Context, where string, write bool) (backup.Place, io.Closer, error) {
	switch scheme, _, isURL := strings.Cut(where, "://"); {
	case isURL && scheme == "s3":
		bucket, err := s3.Open(ctx, where)
		if err != nil {
			return backup.Place{}, nil, err
		}
		return backup.Place{Store: bucket.Store(backupStore), Prefix: strings.TrimRight(where, "/") + "/" + backupStore + "/"}, bucket, nil
	case isURL:
		return backup.Place{}, nil, sqlerr.Unsupported("a backup in %s://", scheme).WithHint("Name a folder, or an s3:// URL.")
	case write:
		return backup.OpenFolder(vfs.OS, where)
	}
	if _, err := os.Stat(where); errors.Is(err, fs.ErrNotExist) {
		return backup.Place{}, nil, sqlerr.New(sqlerr.UndefinedFile, "folder %s does not exist", where)
	}
	return backup.ViewFolder(vfs.OS, where), io.NopCloser(nil), nil
}
