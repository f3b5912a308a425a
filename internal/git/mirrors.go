package git

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/submit-queue/submit-queue/queue"
)

const (
	mirrorSuffix = ".git"
	// maxAge is when a mirror starts again, which is how it sheds dead candidates and old heads.
	maxAge = 30 * 24 * time.Hour
)

// Mirrors is a folder of mirrors. It belongs to one process, and is safe for concurrent use.
type Mirrors struct {
	dir     string
	memo    *memo
	digests *digestCache

	mu     sync.Mutex
	clones map[string]*clone
}

// NewMirrors keeps mirrors in dir, which is created when it is first needed.
func NewMirrors(dir string) *Mirrors {
	return &Mirrors{dir: dir, memo: newMemo(), digests: newDigestCache(), clones: map[string]*clone{}}
}

// NameOf names a repository's mirror by its id, which survives a rename.
func NameOf(id queue.RepoID) string { return strconv.FormatInt(int64(id), 10) }

// Open returns the mirror of that name, without touching the disk or the network.
// The remote may differ between calls.
func (ms *Mirrors) Open(name string, remote Remote) *Mirror {
	c := ms.clone(folder(name))
	return &Mirror{clone: c, remote: remote, memo: ms.memo, digests: ms.digests, stall: stallTimeout, fetching: c.fetching, fetched: fetched}
}

// Remove deletes a mirror once the calls in progress have ended. Using it again recreates it.
func (ms *Mirrors) Remove(name string) error {
	c := ms.clone(folder(name))
	c.use.Lock()
	defer c.use.Unlock()
	return c.remove()
}

// Prune deletes the mirrors that are a month old or have not been used for that long, by this
// process or an earlier one.
func (ms *Mirrors) Prune(unusedFor time.Duration) error {
	entries, err := os.ReadDir(ms.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasSuffix(entry.Name(), mirrorSuffix) {
			continue
		}
		c := ms.clone(entry.Name())
		if !c.use.TryLock() {
			continue
		}
		if time.Since(c.lastUsed()) >= unusedFor || time.Since(c.created()) >= maxAge {
			err = errors.Join(err, c.remove())
		}
		c.use.Unlock()
	}
	return err
}

func folder(name string) string { return url.QueryEscape(name) + mirrorSuffix }

func (ms *Mirrors) clone(folder string) *clone {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if ms.clones[folder] == nil {
		ms.clones[folder] = &clone{dir: filepath.Join(ms.dir, folder), fetching: make(chan struct{}, 1)}
	}
	return ms.clones[folder]
}
