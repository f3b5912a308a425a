package github

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	cacheBytes    = 32 << 20
	entryOverhead = 200 // the list node, the map slot and the headers of strings and slices
)

// cacheKey includes the installation because two of them may see one URL differently.
type cacheKey struct {
	installation InstallationID
	path         string
}

// cached is an answer that may be used again once GitHub has confirmed its ETag.
type cached struct {
	etag string
	// value is JSON of only the fields that we decode: a few percent of what GitHub sent.
	value []byte
	next  link
}

// cache keeps the most recently used answers, up to a size in bytes.
type cache struct {
	mu      sync.Mutex
	entries *simplelru.LRU[cacheKey, cached]
	size    int
	limit   int
}

func newCache(limit int) *cache {
	c := &cache{limit: limit}
	// NewLRU fails only for a count that is not positive.
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(k cacheKey, v cached) { c.size -= weight(k, v) })
	return c
}

func weight(k cacheKey, v cached) int {
	return len(k.path) + len(v.etag) + len(v.value) + entryOverhead
}

func (c *cache) get(key cacheKey) (cached, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries.Get(key)
}

func (c *cache) put(key cacheKey, value cached) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	if weight(key, value) > c.limit {
		return
	}
	c.entries.Add(key, value)
	c.size += weight(key, value)
	for c.size > c.limit {
		c.entries.RemoveOldest()
	}
}
