package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

const maxFiles = 1_000_000

// A finder turns paths into files as they are stored.
type finder struct {
	access ingest.Access
	spool  *ingest.Spool
	disk   interface {
		Stat(name string) (fs.FileInfo, error)
		Open(name string) (*os.File, error)
	}
	found   []*ingest.Input
	skipped []string
}

type wholeDisk struct{}

func (wholeDisk) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }
func (wholeDisk) Open(name string) (*os.File, error)    { return os.Open(name) }

func find(ctx context.Context, paths []string, opts *ingest.Options, access ingest.Access, spool *ingest.Spool) ([]*ingest.Input, error) {
	f := &finder{access: access, spool: spool, disk: wholeDisk{}}
	if !access.AnyPath {
		f.disk = access.Root
	}
	for _, name := range paths {
		var err error
		switch scheme, rest, isURL := strings.Cut(name, "://"); {
		case name == "-" && access.Stdin != nil:
			err = f.addPipe(ctx, "standard input", func() (io.ReadCloser, error) { return io.NopCloser(access.Stdin), nil })
		case isURL && scheme == "s3":
			err = f.addObjects(ctx, name, rest)
		case isURL && !strings.Contains(scheme, "/"):
			err = sqlerr.Unsupported("reading from %s://", scheme).
				WithHint("Download the file, or pipe it into millrace load TABLE -.")
		default:
			err = f.addLocal(ctx, name)
		}
		if err != nil {
			return nil, err
		}
	}
	warnSkipped(opts, notData, f.skipped)
	return f.found, nil
}

func (f *finder) addLocal(ctx context.Context, given string) (err error) {
	name := given
	if !f.access.AnyPath {
		if name, err = f.access.Within(given); err != nil {
			return err
		}
	}
	info, err := f.disk.Stat(name)
	switch {
	case err != nil && isGlob(name):
		folder, pattern := splitGlob(name)
		return f.addFolder(ctx, given, folder, pattern)
	case err != nil:
		return ingest.ReadError(given, err)
	case info.IsDir():
		return f.addFolder(ctx, given, strings.TrimSuffix(name, "/")+"/", nil)
	case info.Mode().IsRegular():
		f.found = append(f.found, f.regular(name, info))
		return nil
	case !f.access.AnyPath:
		return sqlerr.New(sqlerr.WrongObjectType, "%q is not a regular file", given)
	}
	return f.addPipe(ctx, name, func() (io.ReadCloser, error) { return os.Open(name) })
}

// regular returns a file as long as it is now, so that all passes over one that grows see the same rows.
func (f *finder) regular(name string, info fs.FileInfo) *ingest.Input {
	disk := f.disk
	in := ingest.NewInput(name, info.Size(), func(context.Context) (ingest.File, error) {
		file, err := disk.Open(name)
		if err != nil {
			return nil, err
		}
		now, err := file.Stat()
		if err == nil && !os.SameFile(info, now) {
			err = sqlerr.New(sqlerr.IOError, "file %q was replaced while it was being read", name)
		}
		if err != nil {
			return nil, errors.Join(err, file.Close())
		}
		return file, nil
	})
	in.Version = strconv.FormatInt(info.ModTime().UnixNano(), 10)
	return in
}

// addPipe spools what can be read only once. Opening and reading a pipe cannot always be interrupted, so they
// have a goroutine of their own, which a cancel does not wait for.
func (f *finder) addPipe(ctx context.Context, name string, open func() (io.ReadCloser, error)) error {
	r, w := io.Pipe()
	defer func() { _ = r.Close() }() // frees the goroutine, and cannot fail
	defer context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })()
	go func() {
		w.CloseWithError(sqlerr.Guard(func() error {
			pipe, err := open()
			if err != nil {
				return err
			}
			_, err = io.Copy(w, pipe)
			return errors.Join(err, pipe.Close())
		}))
	}()
	in, err := f.spool.Add(ctx, name, r)
	f.found = append(f.found, in)
	return err
}

func (f *finder) addFolder(ctx context.Context, given, folder string, pattern glob) error {
	if err := pattern.check(given); err != nil {
		return err
	}
	s := &selection{prefix: folder, pattern: pattern}
	if _, err := f.disk.Stat(folder + "."); !errors.Is(err, fs.ErrNotExist) {
		if err := f.walk(ctx, s, ""); err != nil {
			return err
		}
	}
	return f.take(given, s)
}

// walk offers the files under a folder, whose name within the selection is "" or ends in a slash.
func (f *finder) walk(ctx context.Context, s *selection, folder string) error {
	entries, err := f.list(s.prefix + folder + ".")
	if err != nil {
		return ingest.ReadError(path.Clean(s.prefix+folder), err)
	}
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		name := folder + entry.Name()
		parts := strings.Split(name, "/")
		fit := s.pattern.fit(parts)
		if fit == misses {
			continue
		}
		info, err := f.disk.Stat(s.prefix + name)
		// A link to a folder is followed only as deep as the pattern is long, so that a loop ends.
		mayLoop := entry.Type() == fs.ModeSymlink && (len(parts) > len(s.pattern) || slices.Contains(s.pattern, "**"))
		switch {
		case err == nil && info.IsDir() && !mayLoop && !s.pattern.hides(parts, true):
			err = f.walk(ctx, s, name+"/")
		case fit == leadsOn:
			err = nil
		case err == nil && info.Mode().IsRegular():
			err = s.offer(name, f.regular(s.prefix+name, info))
		case err == nil || s.pattern.hides(parts, false):
			s.skipped, err = append(s.skipped, s.prefix+name), nil
		}
		if err != nil {
			return ingest.ReadError(s.prefix+name, err)
		}
	}
	return nil
}

func (f *finder) list(folder string) ([]fs.DirEntry, error) {
	dir, err := f.disk.Open(folder)
	if err != nil {
		return nil, err
	}
	entries, err := dir.ReadDir(-1)
	return entries, errors.Join(err, dir.Close())
}

// addObjects takes a key for an object, failing that for a glob, and failing that for a folder.
func (f *finder) addObjects(ctx context.Context, url, bucketAndKey string) error {
	if f.access.S3 == nil {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "reading from S3 is not allowed here: %q", url).
			WithHint("Start the server with --allow-s3, or have millrace load read the objects.")
	}
	bucket, key, _ := strings.Cut(bucketAndKey, "/")
	if key != "" && !strings.HasSuffix(key, "/") {
		object, err := f.access.S3.Object(ctx, bucket, key)
		if object != nil || err != nil {
			f.found = append(f.found, object)
			return err
		}
		if !isGlob(key) {
			key += "/"
		}
	}
	folder, pattern := splitGlob(key)
	if err := pattern.check(url); err != nil {
		return err
	}
	s := &selection{prefix: "s3://" + bucket + "/" + folder, pattern: pattern}
	err := f.access.S3.List(ctx, bucket, key[:strings.IndexAny(key+"*", globMarks+`\`)], func(key string, object *ingest.Input) error {
		if strings.HasSuffix(key, "/") { // stands for a folder
			return nil
		}
		return s.offer(strings.TrimPrefix(key, folder), object)
	})
	if err != nil {
		return err
	}
	return f.take(url, s)
}

func (f *finder) take(given string, s *selection) error {
	inputs, err := s.finish(given)
	f.found, f.skipped = append(f.found, inputs...), append(f.skipped, s.skipped...)
	return err
}
