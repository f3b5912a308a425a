package git

import lru "github.com/hashicorp/golang-lru/v2"

const (
	memoEntries  = 4096
	memoMaxEntry = 4 << 10
)

// memo remembers small answers about objects, which never change, so that asking again
// starts no process. All mirrors share one, so its memory does not grow with their number.
type memo = lru.Cache[question, answer]

// question is asked of one generation of one clone, because an answer may name objects on its disk.
type question struct {
	clone      *clone
	generation uint64
	text       string
}

type answer struct {
	out string
	err error // nil, or git's "no"
}

func newMemo() *memo {
	cache, _ := lru.New[question, answer](memoEntries) // fails only for a size below one
	return cache
}

func (m *Mirror) recall(text string) (answer, bool) {
	return m.memo.Get(question{m.clone, m.clone.generation.Load(), text})
}

func (m *Mirror) remember(text string, a answer) {
	if len(text)+len(a.out) <= memoMaxEntry {
		m.memo.Add(question{m.clone, m.clone.generation.Load(), text}, a)
	}
}
