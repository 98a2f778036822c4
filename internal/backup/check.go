package backup

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/millrace-db/millrace/internal/log/file"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/vfs"
)

// A Verdict is what a check has found of one file.
type Verdict = file.Verdict

// A ShardFiles says where a shard's files are.
type ShardFiles struct {
	Objects  Place
	Head     store.Head
	HeadPath string
	FS       vfs.FS
	LogDir   string // or "" in a cluster, whose log is Kafka's and whose heads are absent until the first checkpoint
}

// A running shard replaces its files while they are surveyed, so what looks wrong is looked at so many times.
const surveys = 4

// CheckShard verifies every file of a shard, and that none is missing. It changes nothing, and the shard may be running.
// Damage is no error: that is for a check that could not be finished.
func CheckShard(ctx context.Context, s ShardFiles) ([]Verdict, error) {
	return check(ctx, s.Objects, func(v *survey) { v.shard(ctx, s) })
}

// Check verifies every file of the backups in a place, and that none is missing.
func Check(ctx context.Context, in Place) ([]Verdict, error) {
	if _, err := List(ctx, in); err != nil {
		return nil, err
	}
	return check(ctx, in, func(v *survey) { v.backups(ctx) })
}

func check(ctx context.Context, in Place, fill func(*survey)) ([]Verdict, error) {
	found, err := takeSurvey(in, fill)
	if err != nil {
		return nil, err
	}
	listed, err := in.List(ctx, "")
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // without its folder, each file is missing
		return nil, err
	}
	rows := maps.Clone(found.needed)
	for _, name := range listed {
		if shard.SegmentObject.Names(name) || shard.IndexObject.Names(name) || shard.ManifestObject.Names(name) {
			rows[name] = found.needed[name]
		}
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(rows)), func(name string) bool { return found.read[name] })
	verdicts := make([]Verdict, len(names))
	err = inParallel(ctx, len(names), func(ctx context.Context, i int) error {
		verdicts[i] = judge(ctx, in, names[i], func(path string, data []byte) error { return verify(path, rows[names[i]], data) })
		return outageAmong(verdicts[i])
	})
	if err != nil {
		return nil, err
	}
	// A file that has gone was not lost if nothing needs it any more.
	var later *survey
	all := found.verdicts
	for i, v := range verdicts {
		if errors.Is(v.Err, errMissing) {
			if later == nil {
				if later, err = takeSurvey(in, fill); err != nil {
					return nil, err
				}
			}
			if _, needed := later.needed[names[i]]; !needed {
				continue
			}
		}
		all = append(all, v)
	}
	return all, ctx.Err()
}

func judge(ctx context.Context, in Place, name string, test func(path string, data []byte) error) Verdict {
	v := Verdict{Path: in.Prefix + name}
	v.Err = in.Read(ctx, name, func(path string, data []byte) error {
		v.Bytes = len(data)
		return test(path, data)
	})
	return v
}

// A survey reads the files that name others.
type survey struct {
	in       Place
	verdicts []Verdict
	read     map[string]bool // the objects among those
	needed   map[string]int  // the segments and index files that they name, with their rows
}

func takeSurvey(in Place, fill func(*survey)) (*survey, error) {
	for attempt := 1; ; attempt++ {
		v := &survey{in: in, read: map[string]bool{}, needed: map[string]int{}}
		fill(v)
		if err := outageAmong(v.verdicts...); err != nil || attempt == surveys || !anyDamaged(v.verdicts) {
			return v, err
		}
	}
}

// outageAmong returns the first error that is about a service and not about a file. To call that damage would have
// people delete sound files. A local file that cannot be read does count as damaged.
func outageAmong(verdicts ...Verdict) error {
	for _, v := range verdicts {
		_, local := errors.AsType[*fs.PathError](v.Err)
		if !local && (sqlerr.Is(v.Err, sqlerr.IOError) || sqlerr.Is(v.Err, sqlerr.ConnectionFailure) || sqlerr.Is(v.Err, sqlerr.InsufficientPrivilege)) {
			return v.Err
		}
	}
	return nil
}

func anyDamaged(verdicts []Verdict) bool {
	return slices.ContainsFunc(verdicts, func(v Verdict) bool { return v.Err != nil })
}

// object judges one, unless that has been done.
func (v *survey) object(ctx context.Context, name string, test func(path string, data []byte) error) {
	if !v.read[name] {
		v.read[name] = true
		v.verdicts = append(v.verdicts, judge(ctx, v.in, name, test))
	}
}

// manifest returns nil if it is damaged.
func (v *survey) manifest(ctx context.Context, name string) (m *shard.Manifest) {
	v.object(ctx, name, func(path string, data []byte) (err error) {
		if m, err = decodeManifest(path, data); err != nil {
			return err
		}
		for _, def := range m.Catalog.Tables {
			if _, err := partsOf(def, m.Rows[def.ID].Segments, nil); err != nil {
				return sqlerr.Corrupt(path, "%v", err)
			}
		}
		return nil
	})
	return m
}

func (v *survey) shard(ctx context.Context, s ShardFiles) {
	name, found, err := shard.NewestManifest(ctx, s.Head)
	if err == nil && !found && s.LogDir != "" {
		err = sqlerr.New(sqlerr.DataCorrupted, "file %s is missing", s.HeadPath)
	}
	v.verdicts = append(v.verdicts, Verdict{Path: s.HeadPath, Bytes: len(name), Err: err})
	var newest *shard.Manifest
	if name != "" {
		newest = v.checkpoint(ctx, name)
	} else if err == nil {
		newest = new(shard.Manifest)
	}
	if s.LogDir != "" {
		v.log(s, newest)
	}
}

// checkpoint notes the files of a manifest and of its pins.
func (v *survey) checkpoint(ctx context.Context, name string) *shard.Manifest {
	m := v.manifest(ctx, name)
	if m == nil {
		return nil
	}
	for _, stored := range m.Rows {
		for _, part := range stored.Segments {
			v.needed[part.Name] = part.Rows
			for _, name := range part.Indexes {
				v.needed[name] = part.Rows
			}
		}
	}
	for _, p := range m.Pins {
		v.checkpoint(ctx, p.Manifest)
	}
	return m
}

// log also tests that the log begins where the newest checkpoint ends, unless that is nil because it is not known.
func (v *survey) log(s ShardFiles, newest *shard.Manifest) {
	first, last, verdicts := file.Verify(s.FS, s.LogDir, func(sequence uint64, record []byte) error {
		files, err := shard.FilesOfRecord(sequence, record)
		for _, f := range files {
			if newest != nil && sequence > newest.Sequence {
				v.needed[f.Name] = f.Rows
			}
		}
		return err
	})
	if newest != nil && !anyDamaged(verdicts) && (first > newest.Sequence+1 || last < newest.Sequence) {
		verdicts[0].Err = sqlerr.New(sqlerr.DataCorrupted, "the log in %s does not go on from record %d, where the checkpoint that %s names ends",
			s.LogDir, newest.Sequence, s.HeadPath)
	}
	v.verdicts = append(v.verdicts, verdicts...)
}

func (v *survey) backups(ctx context.Context) {
	v.object(ctx, markerName, verifyMarker)
	names, err := List(ctx, v.in)
	if err != nil {
		v.verdicts = append(v.verdicts, Verdict{Path: v.in.Prefix, Err: err})
	}
	for _, name := range names {
		var p Point
		v.object(ctx, name+descriptorSuffix, func(path string, data []byte) (err error) {
			p, err = decodeDescriptor(path, data)
			return err
		})
		for _, name := range p.Manifests {
			v.backedUp(ctx, name)
		}
	}
}

// backedUp notes the files that a backup holds of a manifest.
func (v *survey) backedUp(ctx context.Context, name string) {
	m := v.manifest(ctx, name)
	if m == nil {
		return
	}
	segments, err := keptSegments(m)
	if err != nil {
		v.verdicts[len(v.verdicts)-1].Err = sqlerr.Corrupt(v.in.Prefix+name, "%v", err)
	}
	for _, s := range segments {
		v.needed[s.Name] = s.Rows
	}
}
