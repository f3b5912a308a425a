// Package conformance holds a sandbox's traffic to GitHub's own descriptions of
// its REST API, webhooks and GraphQL schema. It is for tests only.
//
// The descriptions are the npm packages @octokit/openapi,
// @octokit/openapi-webhooks and @octokit/graphql-schema, in the folder that
// SUBMIT_QUEUE_TEST_NODE_MODULES names.
package conformance

import (
	"errors"
	"fmt"
	"hash/maphash"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

const folderVariable = "SUBMIT_QUEUE_TEST_NODE_MODULES"

// Absent returns why the descriptions cannot be used, or nil.
func Absent() error {
	for _, name := range []string{restFile, webhooksFile, graphQLFile} {
		if _, err := os.Stat(locate(name)); err != nil {
			return fmt.Errorf("%s must name a node_modules folder with @octokit/%s", folderVariable, name)
		}
	}
	return nil
}

func locate(name string) string { return filepath.Join(os.Getenv(folderVariable), "@octokit", name) }

// Attach fails the test, when it ends, for every request of an App, every reply
// and every delivery that the descriptions do not allow. Without the
// descriptions the test goes on unchecked, unless SUBMIT_QUEUE_TEST_ALL is set.
func Attach(t testing.TB, s *sandbox.Sandbox) {
	t.Helper()
	attach(t, s, true)
}

// AttachToSandboxOnly is Attach for tests that send bad requests on purpose: it checks replies and deliveries.
func AttachToSandboxOnly(t testing.TB, s *sandbox.Sandbox) {
	t.Helper()
	attach(t, s, false)
}

func attach(t testing.TB, s *sandbox.Sandbox, requests bool) {
	t.Helper()
	if err := Absent(); err != nil {
		if os.Getenv("SUBMIT_QUEUE_TEST_ALL") != "" {
			t.Fatal(err)
		}
		return
	}
	// Checking at the end keeps the checks from slowing or reordering what the test watches.
	var traffic recording
	remove := s.Observe(sandbox.Observer{
		Exchange: func(e sandbox.Exchange) {
			if e.Git {
				return
			}
			if requests && e.App {
				traffic.add(e.Method+e.Path+"?"+e.Query.Encode(), e.Body, func() error { return CheckRequest(e.Call) })
			}
			traffic.add(fmt.Sprint(e.Method, e.Path, e.Status), e.Reply, func() error { return CheckReply(e) })
		},
		Delivery: func(d sandbox.Delivery) {
			traffic.add(d.Event, d.Body, func() error { return CheckDelivery(d) })
		},
	})
	t.Cleanup(func() {
		remove()
		if err := traffic.check(); err != nil {
			t.Errorf("GitHub's descriptions do not allow this traffic:\n%v", err)
		}
	})
}

// A recording holds one check for each distinct message, since polling repeats most of them.
type recording struct {
	mu     sync.Mutex
	seen   map[messageKey]bool
	checks []func() error
}

type messageKey struct {
	name string
	body uint64
}

var seed = maphash.MakeSeed()

func (r *recording) add(name string, body []byte, check func() error) {
	key := messageKey{name, maphash.Bytes(seed, body)}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.seen == nil {
		r.seen = map[messageKey]bool{}
	}
	if !r.seen[key] {
		r.seen[key] = true
		r.checks = append(r.checks, check)
	}
}

func (r *recording) check() error {
	const enough = 12
	r.mu.Lock()
	defer r.mu.Unlock()
	var failures []error
	reported := map[string]bool{}
	for _, check := range r.checks {
		if err := check(); err != nil && !reported[err.Error()] && len(failures) < enough {
			reported[err.Error()] = true
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}
