package backup

import (
	"context"
	"slices"

	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// Prune deletes all backups but the given one and the keep-1 newest others, and then every file that these do not
// need. It returns the names of the backups that it has deleted. No backup may be under way to the place.
func Prune(ctx context.Context, in Place, taken string, keep int) (deleted []string, _ error) {
	objects, err := in.List(ctx, "")
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(backupsAmong(objects), func(name string) bool { return name == taken })
	deleted = others[:max(0, len(others)-(keep-1))]
	needed := map[string]bool{}
	for _, name := range append([]string{taken}, others[len(deleted):]...) {
		if err := noteObjects(ctx, in, name, needed); err != nil {
			return nil, sqlerr.From(err).WithDetail("The new backup is whole, but none was deleted, since the files of %s are not known.", name)
		}
	}
	for _, name := range deleted { // first, so that no backup is ever listed without its files
		if err := in.Delete(ctx, name+descriptorSuffix); err != nil {
			return nil, err
		}
	}
	unused := slices.DeleteFunc(objects, func(name string) bool {
		return needed[name] || !shard.SegmentObject.Names(name) && !shard.ManifestObject.Names(name)
	})
	return deleted, inParallel(ctx, len(unused), func(ctx context.Context, i int) error { return in.Delete(ctx, unused[i]) })
}

func noteObjects(ctx context.Context, in Place, backup string, needed map[string]bool) error {
	p, err := readDescriptor(ctx, in, backup)
	if err != nil {
		return err
	}
	for _, name := range p.Manifests {
		m, err := in.readManifest(ctx, name)
		if err != nil {
			return err
		}
		segments, err := keptSegments(m)
		if err != nil {
			return err
		}
		needed[name] = true
		for _, s := range segments {
			needed[s.Name] = true
		}
	}
	return nil
}
