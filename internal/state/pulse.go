package state

import "time"

// Pulse is a digest of a repository's latest activity on GitHub. While it stays the same, a resync
// need not list the pull requests.
type Pulse struct {
	Digest string `json:"digest"`
	// Since is when it was first read.
	Since time.Time `json:"since"`
	// Covered says that the pull requests have been listed at least a second after Since. An earlier list
	// may lack a change: GitHub's clock counts whole seconds, and one of its answers may lag behind another.
	Covered bool `json:"covered,omitempty"`
}

// Take notes the digest that a resync has read, and reports whether it tells of nothing new.
func (p *Pulse) Take(digest string, now time.Time) (steady bool) {
	if digest != p.Digest {
		*p = Pulse{Digest: digest, Since: now}
	}
	steady = p.Covered
	p.Covered = steady || now.Sub(p.Since) >= time.Second
	return steady
}
