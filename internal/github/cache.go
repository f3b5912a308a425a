package github

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// Small answers are kept apart from large ones. The lists of a few busy repositories would otherwise
	// push out the one answer with which each quiet repository is resynced for free.
	smallAnswer = 4 << 10
	smallBytes  = 16 << 20
	largeBytes  = 32 << 20

	entryOverhead = 200 // the list node, the map slot and the headers of strings and slices
)

// cacheKey includes the installation because two of them may see one URL differently, and the
// question's type because only the fields of that type are kept.
type cacheKey struct {
	installation InstallationID
	question
}

// cached is an answer that may be used again once GitHub has confirmed its ETag.
type cached struct {
	etag string
	// value is JSON of only the fields that we decode: a few percent of what GitHub sent.
	value []byte
	next  link
}

// cache keeps answers for all callers that have one.
type cache struct{ small, large *shelf }

func newCache() *cache { return &cache{small: newShelf(smallBytes), large: newShelf(largeBytes)} }

func (c *cache) get(key cacheKey) (cached, bool) {
	if value, ok := c.small.get(key); ok {
		return value, true
	}
	return c.large.get(key)
}

func (c *cache) put(key cacheKey, value cached) {
	to, other := c.small, c.large
	if len(value.value) > smallAnswer {
		to, other = other, to
	}
	other.remove(key)
	to.put(key, value)
}

// shelf keeps the most recently used answers, up to a size in bytes.
type shelf struct {
	mu      sync.Mutex
	entries *simplelru.LRU[cacheKey, cached]
	size    int
	limit   int
}

func newShelf(limit int) *shelf {
	s := &shelf{limit: limit}
	// NewLRU fails only for a count that is not positive.
	s.entries, _ = simplelru.NewLRU(math.MaxInt, func(k cacheKey, v cached) { s.size -= weight(k, v) })
	return s
}

func weight(k cacheKey, v cached) int {
	return len(k.path) + len(v.etag) + len(v.value) + entryOverhead
}

func (s *shelf) get(key cacheKey) (cached, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.entries.Get(key)
}

func (s *shelf) put(key cacheKey, value cached) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries.Remove(key)
	if weight(key, value) > s.limit {
		return
	}
	s.entries.Add(key, value)
	s.size += weight(key, value)
	for s.size > s.limit {
		s.entries.RemoveOldest()
	}
}

func (s *shelf) remove(key cacheKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries.Remove(key)
}
