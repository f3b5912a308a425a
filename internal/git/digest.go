package git

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/submit-queue/submit-queue/queue"
)

// A Sieve sorts a tree's entries into parts, which may overlap.
type Sieve struct {
	// Key is equal only for sieves that sort alike.
	Key   string
	Parts int
	// Holds tells of each part whether it holds a file, a symbolic link or a submodule.
	Holds func(path string) []bool
}

// A Digest is a hash of the names, modes and objects in one part of a tree. It is zero for an empty part.
type Digest [20]byte

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// A subtree is a folder's content at its place, which is all that its digests depend on.
type subtree struct {
	sieve, path string
	object      queue.SHA
}

// digestCache lets a commit cost only the folders in which it differs from one that has been seen.
type digestCache = lru.Cache[subtree, []Digest]

func newDigestCache() *digestCache {
	cache, _ := lru.New[subtree, []Digest](50_000) // fails only for a size below one
	return cache
}

type treeEntry struct {
	mode, name string
	object     queue.SHA
}

func (e treeEntry) isFolder() bool { return strings.TrimLeft(e.mode, "0") == "40000" }

func (s subtree) inner(e treeEntry) subtree { return subtree{s.sieve, s.path + e.name + "/", e.object} }

// Digests hashes each part of a commit's tree. It reads no blob.
func (m *Mirror) Digests(ctx context.Context, commit queue.SHA, sieve Sieve) ([]Digest, error) {
	return with(ctx, m, []queue.SHA{commit}, func() ([]Digest, error) {
		root := subtree{sieve: sieve.Key, object: commit}
		found, err := m.digest(ctx, sieve, []subtree{root})
		return found[root], err
	})
}

// digest hashes the folders at one depth, with one run of git for all that are not known.
func (m *Mirror) digest(ctx context.Context, sieve Sieve, folders []subtree) (map[subtree][]Digest, error) {
	found := make(map[subtree][]Digest, len(folders))
	var unknown, below []subtree
	for _, folder := range folders {
		if digests, ok := m.digests.Get(folder); ok {
			found[folder] = digests
		} else {
			unknown = append(unknown, folder)
		}
	}
	if len(unknown) == 0 {
		return found, nil
	}
	trees, err := m.trees(ctx, unknown)
	if err != nil {
		return nil, err
	}
	for i, folder := range unknown {
		for _, e := range trees[i] {
			if e.isFolder() {
				below = append(below, folder.inner(e))
			}
		}
	}
	inner, err := m.digest(ctx, sieve, below)
	if err != nil {
		return nil, err
	}
	for i, folder := range unknown {
		found[folder] = digestFolder(sieve, folder, trees[i], inner)
		m.digests.Add(folder, found[folder])
	}
	return found, nil
}

func digestFolder(sieve Sieve, folder subtree, entries []treeEntry, inner map[subtree][]Digest) []Digest {
	parts := make([][]byte, sieve.Parts)
	for _, e := range entries {
		head := e.mode + " " + e.name + "\x00"
		if e.isFolder() {
			for i, digest := range inner[folder.inner(e)] {
				if digest != (Digest{}) {
					parts[i] = append(append(parts[i], head...), digest[:]...)
				}
			}
			continue
		}
		for i, held := range sieve.Holds(folder.path + e.name) {
			if held {
				parts[i] = append(append(parts[i], head...), e.object...)
			}
		}
	}
	digests := make([]Digest, sieve.Parts)
	for i, part := range parts {
		if part != nil {
			sum := sha256.Sum256(part)
			copy(digests[i][:], sum[:])
		}
	}
	return digests
}

// trees reads the entries of each folder.
func (m *Mirror) trees(ctx context.Context, folders []subtree) ([][]treeEntry, error) {
	var names strings.Builder
	for _, folder := range folders {
		names.WriteString(string(folder.object) + "^{tree}\n")
	}
	trees := make([][]treeEntry, len(folders))
	_, err := m.offline(ctx, command{
		args: []string{"cat-file", "--batch=%(objectsize)", "--buffer"}, stdin: names.String(),
		read: func(out io.Reader) error {
			r := bufio.NewReader(out)
			for i, folder := range folders {
				raw, err := nextBlob(r, maxTree)
				if err == nil {
					trees[i], err = parseRawTree(raw, len(folder.object)/2)
				}
				if err != nil {
					return fmt.Errorf("could not read %s: %w", folder.object, err)
				}
			}
			return nil
		},
	})
	return trees, err
}

// maxTree is the most bytes that one folder's listing may have.
const maxTree = 64 << 20

// parseRawTree reads a tree object, whose entries are a mode, a space, a name, a NUL and a binary hash.
func parseRawTree(raw string, hashSize int) (entries []treeEntry, err error) {
	if len(raw) > maxTree {
		return nil, fmt.Errorf("%w: a folder's listing is over %d MiB", ErrInvalid, maxTree>>20)
	}
	for raw != "" {
		head, rest, _ := strings.Cut(raw, "\x00")
		mode, name, ok := strings.Cut(head, " ")
		if !ok || len(rest) < hashSize {
			return nil, fmt.Errorf("%w: a tree is malformed", ErrInvalid)
		}
		entries, raw = append(entries, treeEntry{mode, name, queue.SHA(hex.EncodeToString([]byte(rest[:hashSize])))}), rest[hashSize:]
	}
	return entries, nil
}
