package sandbox

import "github.com/submit-queue/submit-queue/internal/sandbox/internal/odb"

// Blobs returns the SHA of every file in a commit, by path, or nil if there is no such commit.
// It reads no file, so it costs far less than Files.
func (s *Sandbox) Blobs(repo, ref string) map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.mustRepo(repo)
	c := r.resolve(ref)
	if c == nil {
		return nil
	}
	blobs := map[string]string{}
	for _, change := range r.git.Diff("", c.Tree) {
		blobs[change.Path] = string(change.New)
	}
	return blobs
}

// Range returns the commits that head has and base lacks, oldest first, and the merge base
// against which a pull request shows them. That is empty if the two share no history.
func (s *Sandbox) Range(repo, base, head string) (commits []string, mergeBase string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.mustRepo(repo)
	only, bases := must(r.resolve(head), "commit", head).Since(must(r.resolve(base), "commit", base))
	if len(bases) > 0 {
		mergeBase = string(bases[0].SHA)
	}
	return each(only, func(c *odb.Commit) string { return string(c.SHA) }), mergeBase
}
