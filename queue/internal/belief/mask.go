package belief

import (
	"math/bits"
	"math/rand/v2"
)

const (
	words = 8
	// Worlds is how many possible worlds a belief is sampled into.
	Worlds = words * 64
)

// Mask is a set of worlds. A question about all of them takes a few machine instructions.
type Mask [words]uint64

// All returns every world.
func All() Mask { return Mask{}.Not() }

// Coin returns a share p of the worlds, chosen by seed. The count is exact, so that equal chances
// compare equal, and a slightly different p gives nearly the same worlds.
func Coin(p float64, seed uint64) Mask {
	if p > 0.5 {
		return Coin(1-p, seed).Not()
	}
	var m Mask
	rng := rand.NewPCG(seed, seed*0x9e3779b97f4a7c15)
	for left := int(p*Worlds + 0.5); left > 0; {
		if w := int(rng.Uint64() % Worlds); !m.Has(w) {
			m.add(w)
			left--
		}
	}
	return m
}

// And returns the worlds that are in both.
func (m Mask) And(o Mask) Mask {
	for i := range m {
		m[i] &= o[i]
	}
	return m
}

// Or returns the worlds that are in either.
func (m Mask) Or(o Mask) Mask {
	for i := range m {
		m[i] |= o[i]
	}
	return m
}

// Not returns the other worlds.
func (m Mask) Not() Mask {
	for i := range m {
		m[i] = ^m[i]
	}
	return m
}

// Has reports whether world w is in m.
func (m *Mask) Has(w int) bool { return m[w>>6]>>(w&63)&1 != 0 }

// Count returns the number of worlds.
func (m *Mask) Count() int { return m.Common(m) }

// Common returns the number of worlds that are in both.
func (m *Mask) Common(o *Mask) int {
	n := 0
	for i := range m {
		n += bits.OnesCount64(m[i] & o[i])
	}
	return n
}

// Each yields the worlds in order.
func (m *Mask) Each(yield func(int) bool) {
	for i, w := range m {
		for ; w != 0; w &= w - 1 {
			if !yield(i<<6 | bits.TrailingZeros64(w)) {
				return
			}
		}
	}
}

func (m *Mask) add(w int) { m[w>>6] |= 1 << (w & 63) }
