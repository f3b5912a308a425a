package faults

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"
)

// A tally counts what happened in a run. Each name is "heading: row".
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(what string) { t.addN(what, 1) }

func (t *tally) addN(what string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[what] += n
}

func (t *tally) merge(other *tally) {
	other.mu.Lock()
	defer other.mu.Unlock()
	for what, n := range other.counts {
		t.addN(what, n)
	}
}

func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var text strings.Builder
	var last string
	for _, what := range slices.Sorted(maps.Keys(t.counts)) {
		heading, row, _ := strings.Cut(what, ": ")
		if heading != last {
			fmt.Fprintf(&text, "\n%s", heading)
		}
		fmt.Fprintf(&text, "\n%7d  %s", t.counts[what], row)
		last = heading
	}
	return text.String()
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// dice are seeded, and safe for concurrent use.
type dice struct {
	mu   sync.Mutex
	rand *rand.Rand
}

func newDice(stream uint64) *dice { return &dice{rand: rand.New(rand.NewPCG(*seed, ^stream))} }

func (d *dice) roll(sides int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.rand.IntN(sides)
}

func (d *dice) upTo(most time.Duration) time.Duration { return time.Duration(d.roll(int(most))) }
