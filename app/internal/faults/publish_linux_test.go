package faults

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/internal/sandbox"
)

// This file has the set-up and the audit of a repository that publishes a folder.

const (
	publishedFolder   = "api"
	destinationSuffix = "-published"

	publishedOnce rule = "4: each change to a published folder is published once, and nothing else"
)

func isPublication(c sandbox.Call) bool {
	repo, _ := locate(c)
	return c.App && len(c.Refs) > 0 && strings.HasSuffix(repo, destinationSuffix)
}

func (p *project) destination() string { return p.repo + destinationSuffix }

// publish makes the destination, and gives the source its rule, its folder and a tag.
func (p *project) publish() {
	var source struct{ ID int64 }
	p.api("admin", "GET", "/repos/"+p.repo, nil, &source)
	p.api("admin", "POST", "/orgs/acme/repos", map[string]string{"name": strings.TrimPrefix(p.destination(), "acme/")}, nil)
	p.api("admin", "PUT", "/repos/"+p.destination()+"/topics", map[string][]string{"names": {fmt.Sprint("published-from-", source.ID)}}, nil)
	entry := fmt.Sprintf("\npublish: {path: %s, to: %s, branches: [main, %s], tags: {v1: v0}}\n", publishedFolder, p.destination(), release)
	first := p.commit(p.repo, sandbox.Change{Files: files{
		rulesFile: p.Files(p.repo, "main")[rulesFile] + entry, publishedFolder + "/first": "first\n",
	}})
	p.api("admin", "POST", "/repos/"+p.repo+"/git/refs", map[string]string{"ref": "refs/tags/v1", "sha": first}, nil)
}

// auditPublishing adds to a report what is wrong with the destination.
func (p *project) auditPublishing(r *report) {
	add := func(format string, args ...any) {
		r.violations = append(r.violations, violation{publishedOnce, 0, fmt.Sprintf(format, args...)})
	}
	for _, u := range p.RefUpdates() {
		if u.Repo != p.destination() {
			continue
		}
		r.seen = append(r.seen, "publishing: pushes")
		if u.Forced || u.New == "" || u.Old != "" && strings.HasPrefix(u.Ref, "refs/tags/") {
			add("%s was forced from %.7s to %.7s", u.Ref, u.Old, u.New)
		}
	}
	for from, to := range map[string]string{"main": "main", release: release, "v1": "v0"} {
		changes, copies := p.folderChanges(from), p.line(p.destination(), to)
		if len(changes) != len(copies) {
			add("%s has %d changes to the folder, and %d are published", from, len(changes), len(copies))
			continue
		}
		for i, c := range copies {
			named := strings.HasSuffix(c.Message, "\nSource-commit: "+changes[i])
			if !named || len(c.Parents) > 1 || !maps.Equal(p.Blobs(p.destination(), c.SHA), p.folderAt(changes[i])) {
				add("%.7s on %s is not the copy of %.7s", c.SHA, to, changes[i])
			}
		}
	}
}

// line gives a ref's first-parent commits, oldest first.
func (h hub) line(repo, ref string) (all []sandbox.CommitInfo) {
	for c, found := h.Lookup(repo, ref); found; c, found = h.Lookup(repo, c.Parents[0]) {
		if all = append(all, c); len(c.Parents) == 0 {
			break
		}
	}
	slices.Reverse(all)
	return all
}

func (p *project) folderChanges(ref string) (commits []string) {
	var before map[string]string
	for _, c := range p.line(p.repo, ref) {
		if now := p.folderAt(c.SHA); !maps.Equal(now, before) {
			commits, before = append(commits, c.SHA), now
		}
	}
	return commits
}

func (p *project) folderAt(commit string) map[string]string {
	blobs := map[string]string{}
	for path, blob := range p.Blobs(p.repo, commit) {
		if inner, ok := strings.CutPrefix(path, publishedFolder+"/"); ok {
			blobs[inner] = blob
		}
	}
	return blobs
}
