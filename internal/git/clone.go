package git

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxPacks is how many packs may gather before the small ones are joined.
	maxPacks = 32
	// maxLooseSample is how many loose objects may gather in one of the 256 folders that hold them.
	maxLooseSample = 16
)

// clone is a mirror's folder, and the locks shared by everyone who opened it.
type clone struct {
	dir string

	use        sync.RWMutex  // held to read and add objects; held exclusively to delete files
	fetching   chan struct{} // held to fetch commits, the only thing that writes refs
	generation atomic.Uint64 // counts the times that the folder was discarded
	grown      atomic.Bool   // commits were fetched since tidy last looked

	verifying  sync.Mutex
	nextVerify time.Time
}

// head is written last and removed first, so it marks a whole clone. Its time is that of the last use.
func (c *clone) head() string { return filepath.Join(c.dir, "HEAD") }

// description is a file that git never writes, so its time is that of the clone's creation.
func (c *clone) description() string { return filepath.Join(c.dir, "description") }

func (c *clone) lastUsed() time.Time { return modified(c.head()) }
func (c *clone) created() time.Time  { return modified(c.description()) }

// modified gives the zero time for a file that is not there.
func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// acquire takes the shared lock on a clone that exists.
func (c *clone) acquire() error {
	for {
		c.use.RLock()
		if os.Chtimes(c.head(), time.Time{}, time.Now()) == nil {
			return nil
		}
		c.use.RUnlock()
		if err := c.create(); err != nil {
			return err
		}
	}
}

// create lays out an empty bare repository, as gitrepository-layout(5) describes it.
func (c *clone) create() error {
	c.use.Lock()
	defer c.use.Unlock()
	if !c.lastUsed().IsZero() {
		return os.Chtimes(c.head(), time.Time{}, time.Now())
	}
	if err := c.remove(); err != nil {
		return err
	}
	return cmp.Or(
		os.MkdirAll(filepath.Join(c.dir, "objects", "pack"), 0o700),
		os.MkdirAll(filepath.Join(c.dir, "refs"), 0o700),
		os.WriteFile(filepath.Join(c.dir, "config"), []byte("[core]\n\tbare = true\n"), 0o600),
		os.WriteFile(c.description(), []byte("A cache of submit-queue, which may be deleted.\n"), 0o600),
		os.WriteFile(c.head(), []byte("ref: refs/heads/none\n"), 0o600),
	)
}

// remove deletes the folder. The caller holds the exclusive lock.
func (c *clone) remove() error {
	c.generation.Add(1)
	_ = os.Remove(c.head()) // RemoveAll reports whatever is wrong
	return os.RemoveAll(c.dir)
}

// discard deletes a generation that was found damaged, unless another call already has.
func (c *clone) discard(generation uint64) error {
	c.use.Lock()
	defer c.use.Unlock()
	if c.generation.Load() != generation {
		return nil
	}
	return c.remove()
}

// files lists the paths in one of the clone's folders whose names match a pattern.
func (c *clone) files(folder, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(c.dir), path.Join(folder, pattern)) // fails only for a malformed pattern
	for i, name := range names {
		names[i] = filepath.Join(c.dir, name)
	}
	return names
}

func removeFiles(paths ...string) (err error) {
	for _, name := range paths {
		err = errors.Join(err, os.RemoveAll(name))
	}
	return err
}

// tidy clears away unfinished downloads and keeps packs and loose objects few.
// It never waits: if the clone is in use, the last call to leave does the work.
func (c *clone) tidy(ctx context.Context) error {
	if !c.grown.Load() || !c.use.TryLock() {
		return nil
	}
	defer c.use.Unlock()
	c.grown.Store(false)
	if err := removeFiles(c.files("objects/pack", "tmp_*")...); err != nil {
		return err
	}
	indexes := c.files("objects/pack", "pack-*.idx")
	if len(indexes) <= maxPacks && len(c.files("objects/00", "*")) <= maxLooseSample {
		return nil
	}
	return c.compact(ctx, indexes)
}

// compact joins the loose objects and the small packs into one pack, and drops no object.
// It is "git repack --geometric", which git 2.39 cannot do in a partial clone.
func (c *clone) compact(ctx context.Context, indexes []string) error {
	small, large := splitPacks(indexes)
	var list strings.Builder
	for _, name := range small {
		list.WriteString(name + ".pack\n")
	}
	for _, name := range large {
		list.WriteString("^" + name + ".pack\n")
	}
	prefix := filepath.Join(c.dir, "objects", "pack", "pack")
	out, err := command{
		args:  []string{"pack-objects", "--quiet", "--stdin-packs", "--unpacked", "--delta-base-offset", prefix},
		stdin: list.String(),
	}.run(ctx, c.dir)
	if err != nil {
		return err
	}
	// The mark tells git that what these objects refer to may be absent.
	joined := prefix + "-" + strings.TrimSpace(out)
	if err := os.WriteFile(joined+".promisor", nil, 0o600); err != nil {
		return err
	}
	for _, name := range small {
		if name != filepath.Base(joined) {
			err = errors.Join(err, removeFiles(c.files("objects/pack", name+".*")...))
		}
	}
	_, pruneErr := command{args: []string{"prune-packed", "--quiet"}}.run(ctx, c.dir)
	return errors.Join(err, pruneErr)
}

// splitPacks names as large each pack that outweighs all the smaller ones together. Leaving those
// alone means that an object is rewritten only a logarithmic number of times.
func splitPacks(indexes []string) (small, large []string) {
	sizes := map[string]int64{}
	var rest int64
	for _, index := range indexes {
		stem := strings.TrimSuffix(index, ".idx")
		if info, err := os.Stat(stem + ".pack"); err == nil {
			small = append(small, filepath.Base(stem))
			sizes[filepath.Base(stem)] = info.Size()
			rest += info.Size()
		}
	}
	slices.SortFunc(small, func(a, b string) int { return cmp.Compare(sizes[b], sizes[a]) })
	for len(small) > 0 && 2*sizes[small[0]] > rest {
		rest -= sizes[small[0]]
		large, small = append(large, small[0]), small[1:]
	}
	return small, large
}
