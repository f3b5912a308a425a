package git

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

// prefetch fetches the blobs that merging heads into parent is likely to read.
// git fetches any others, such as those for detecting renames, when it needs them.
func (m *Mirror) prefetch(ctx context.Context, parent queue.SHA, heads []queue.SHA) error {
	args := []string{"log", "-z", "--format=", "--raw", "-c", "--no-abbrev", "--no-renames", "--no-mailmap", "^" + string(parent)}
	out, err := m.offline(ctx, command{args: slices.Concat(args, texts(heads), []string{"--"})})
	if err != nil {
		return err
	}
	versions, err := parseVersions(out)
	if err != nil {
		return err
	}
	current, err := m.list(ctx, parent, func(path string) bool { return versions[path] != nil })
	if err != nil {
		return err
	}
	var blobs []queue.SHA
	for path, seen := range versions {
		seen[cmp.Or(current.files[path], noCommit)] = true
		// Contents are merged only when the base and both sides all differ.
		if len(seen) < 3 {
			continue
		}
		delete(seen, noCommit)
		for blob := range seen {
			blobs = append(blobs, blob)
		}
	}
	return m.fetchBlobs(ctx, blobs)
}

// parseVersions reads raw diffs, and gives the blobs that each path has had. noCommit stands for
// anything but a regular file. An entry has a colon for each parent, a mode and then a blob for
// each side, and a status; its path follows.
func parseVersions(raw string) (map[string]map[queue.SHA]bool, error) {
	versions := map[string]map[queue.SHA]bool{}
	fields := slices.DeleteFunc(splitNUL(raw), func(field string) bool { return field == "" })
	for entry := range slices.Chunk(fields, 2) {
		words := strings.Fields(strings.TrimLeft(entry[0], ":\n"))
		sides := strings.Count(entry[0], ":") + 1
		if len(entry) != 2 || len(words) != 2*sides+1 {
			return nil, fmt.Errorf("git log: unexpected output %q", entry)
		}
		path := entry[1]
		if versions[path] == nil {
			versions[path] = map[queue.SHA]bool{}
		}
		for side := range sides {
			blob := noCommit
			if isRegular(words[side]) {
				blob = queue.SHA(words[sides+side])
			}
			versions[path][blob] = true
		}
	}
	return versions, nil
}
