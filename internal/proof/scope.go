// Package proof says which checks a candidate need not run, and what stands for each. It is pure.
//
// A check's fingerprint on a commit is a hash of the files that it reads. The check is needed where
// that differs from the tip's, and proved by a success on the same fingerprint. [Evidence.Find] is the
// one place that says what proves what.
package proof

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/inputs"
	"github.com/submit-queue/submit-queue/queue"
)

// A Fingerprint identifies what one check reads on a commit, under one scope.
type Fingerprint string

// A Scope is the part of a branch's conditions that fingerprints and proofs rest on.
type Scope struct {
	inputs.Lists
	// Checks names those that must pass on a candidate. Lists of fingerprints go in this order.
	Checks []string
	// Key changes with anything that voids the proofs.
	Key string

	conditions queue.Gate
}

// ScopeOf returns nil if the rules have every check run on every candidate.
func ScopeOf(conditions queue.Gate) *Scope {
	rules := conditions.Rules.Checks
	s := &Scope{Lists: inputs.Of(rules), conditions: conditions}
	if !rules.Reuse && !s.Any() {
		return nil
	}
	required := conditions.QueueChecks()
	for _, check := range required {
		if !s.has(check.Name) {
			s.Checks = append(s.Checks, check.Name)
		}
	}
	if len(s.Checks) == 0 {
		return nil
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v %q %q", required, rules.Inputs, rules.Inert))
	s.Key = hex.EncodeToString(sum[:8])
	return s
}

func (s *Scope) has(check string) bool { return containsFold(s.Checks, check) }

// Reuses reports whether a success may stand for a run.
func (s *Scope) Reuses() bool { return s != nil && s.conditions.Rules.Checks.Reuse }

// ByCheck reports whether checks have inputs of their own, so that their results are told apart.
func (s *Scope) ByCheck() bool { return len(s.conditions.Rules.Checks.Inputs) > 0 }

// Fingerprint makes one of a digest of the files that a check reads.
func (s *Scope) Fingerprint(digest string) Fingerprint { return Fingerprint(s.Key + "-" + digest) }

// Touched narrows the checks to those that read any of the files. The result is never nil.
func (s *Scope) Touched(files []string) []string {
	return slices.DeleteFunc(slices.Clone(s.Checks), func(check string) bool { return !s.Reads(check, files...) })
}

// judge reads a run as if these were the queue's only checks. With others, the branch's required
// checks that are not the queue's count too, where they have run.
func (s *Scope) judge(run queue.Run, others bool, checks ...string) queue.Outcome {
	g := s.conditions
	g.Rules.Checks.Queue = checks
	g.Protection.Checks = slices.DeleteFunc(slices.Clone(g.Protection.Checks), func(rc queue.RequiredCheck) bool {
		return !containsFold(checks, rc.Name) && (!others || s.has(rc.Name))
	})
	return g.Judge(run)
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}
