package faults

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// An organization is the people who edit acme's rules.
type organization struct {
	hub
	// valid is held to read while a window is open, and to write while the file is broken. The server
	// reads only tips, so a window that was opened just before the file broke might never be seen.
	valid sync.RWMutex
	// windows has the repositories in which someone has one open, or is opening it.
	windows sync.Map

	mu sync.Mutex
	// rules holds those of each repository that inherits them.
	rules  map[string]string
	frozen map[string]bool
	// fewSlots and broken concern the whole file.
	fewSlots, broken bool
}

func newOrganization(h hub) *organization {
	o := &organization{hub: h, rules: map[string]string{}, frozen: map[string]bool{}}
	h.api("admin", "POST", "/orgs/acme/repos", map[string]string{"name": ".github"}, nil)
	o.edit("Add the rules", func() {})
	return o
}

// edit makes a change, and commits the file.
func (o *organization) edit(message string, change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change()
	var overrides, text strings.Builder
	for _, repo := range slices.Sorted(maps.Keys(o.rules)) {
		overrides.WriteString(overrideFor(repo))
		for line := range strings.Lines(o.rules[repo]) {
			overrides.WriteString("  " + line)
		}
	}
	for _, repo := range slices.Sorted(maps.Keys(o.frozen)) {
		overrides.WriteString(overrideFor(repo) + "  freeze: {windows: [{from: 2000-01-01, to: 2999-01-01}]}\n")
	}
	fmt.Fprintf(&text, "slots: %d\n", map[bool]int{false: 4, true: 3}[o.fewSlots])
	if o.broken {
		text.WriteString("slotz: 1\n")
	}
	if overrides.Len() > 0 {
		text.WriteString("overrides:\n" + overrides.String())
	}
	o.commit(dotGitHub, sandbox.Change{Message: message, Files: files{organizationFile: text.String()}})
}

// adopt makes a repository that has no rules file, and gets these rules from the organization's.
func (o *organization) adopt(repo, rules string) {
	o.edit("Add "+repo, func() { o.rules[repo] = rules })
	o.api("admin", "POST", "/orgs/acme/repos", map[string]string{"name": strings.TrimPrefix(repo, "acme/")}, nil)
	o.commit(repo, sandbox.Change{Files: files{heirFile: ""}})
}

func (o *organization) forget(repo string) {
	o.edit("Remove "+repo, func() { delete(o.rules, repo) })
}

// changeSlots gives every repository new rules, which stop nothing.
func (o *organization) changeSlots() {
	o.edit("Change the slots", func() { o.fewSlots = !o.fewSlots })
}

// freeze opens a window in one repository. It returns what closes that, or nil if it could not.
func (o *organization) freeze(ctx context.Context, repo string) (relent func()) {
	if !o.valid.TryRLock() {
		return nil
	}
	if _, taken := o.windows.LoadOrStore(repo, true); taken {
		o.valid.RUnlock()
		return nil
	}
	o.edit(freezing+repo, func() { o.frozen[repo] = true })
	return func() {
		defer o.valid.RUnlock()
		defer o.windows.Delete(repo)
		pause(ctx, stopLasts)
		o.edit(thawing+repo, func() { delete(o.frozen, repo) })
	}
}

// spoil leaves the file invalid for a while.
func (o *organization) spoil(ctx context.Context) {
	o.valid.Lock()
	defer o.valid.Unlock()
	o.edit("Make a typo", func() { o.broken = true })
	pause(ctx, 2*time.Second)
	o.edit("Mend the typo", func() { o.broken = false })
}

// hide has GitHub deny for a while that .github is there.
func (o *organization) hide(ctx context.Context) {
	defer o.Intercept(func(c sandbox.Call) (f sandbox.Fault) {
		if c.App && strings.Contains(c.Path, dotGitHub) {
			f.Status = http.StatusNotFound
		}
		return f
	})()
	pause(ctx, 2*time.Second)
}
