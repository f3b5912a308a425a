package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/internal/repofile"
	"github.com/submit-queue/submit-queue/queue"
)

// ReadFile reads one file of a commit or a tree, as [Mirror.ReadFiles] does.
func (m *Mirror) ReadFile(ctx context.Context, at queue.SHA, path string, limit int) (file repofile.File, found bool, err error) {
	if !fs.ValidPath(path) || strings.ContainsRune(path, 0) {
		return file, false, fmt.Errorf("%w: %q is not a path from the repository's root", ErrInvalid, path)
	}
	files, err := with(ctx, m, []queue.SHA{at}, func() (map[string]repofile.File, error) {
		// Only a link leads out of the path's top folder, which is far quicker to list than the tree.
		top, _, _ := strings.Cut(path, "/")
		tree, err := m.list(ctx, at, everything, top)
		if err == nil && len(tree.links) > 0 {
			tree, err = m.list(ctx, at, everything)
		}
		if err != nil {
			return nil, err
		}
		return m.read(ctx, tree, []string{path}, limit)
	})
	file, found = files[path]
	return file, found, err
}

// ReadFirst reads the first of some files that a commit or a tree has.
func (m *Mirror) ReadFirst(ctx context.Context, at queue.SHA, paths []string, limit int) (file repofile.File, found bool, err error) {
	for _, path := range paths {
		if file, found, err = m.ReadFile(ctx, at, path, limit); err != nil || found {
			break
		}
	}
	return file, found, err
}

// ReadFiles reads the files whose paths match, following symbolic links within the tree.
// Submodules count as absent. A file longer than limit is cut at limit+1 bytes.
func (m *Mirror) ReadFiles(ctx context.Context, at queue.SHA, match func(path string) bool, limit int) (map[string]repofile.File, error) {
	return with(ctx, m, []queue.SHA{at}, func() (map[string]repofile.File, error) {
		tree, err := m.list(ctx, at, everything)
		if err != nil {
			return nil, err
		}
		paths := slices.AppendSeq(slices.Collect(maps.Keys(tree.files)), maps.Keys(tree.links))
		return m.read(ctx, tree, slices.DeleteFunc(paths, func(path string) bool { return !match(path) }), limit)
	})
}

// read fetches the files in one request, after one for the tree's links if it needs them.
func (m *Mirror) read(ctx context.Context, tree listing, paths []string, limit int) (map[string]repofile.File, error) {
	if limit < 0 {
		return nil, fmt.Errorf("%w: the size limit %d is negative", ErrInvalid, limit)
	}
	links := repofile.Tree{IsFile: func(path string) bool { return tree.files[path] != "" }}
	if slices.ContainsFunc(paths, func(path string) bool { return !links.IsFile(path) }) {
		var err error
		if links.Links, err = m.contentsByPath(ctx, tree.links, repofile.MaxTarget); err != nil {
			return nil, err
		}
	}
	files, blobs := map[string]repofile.File{}, map[string]queue.SHA{}
	for _, path := range paths {
		switch target, file := links.Follow(path); {
		case target != "":
			files[path], blobs[path] = file, tree.files[target]
		case file.Err != nil:
			files[path] = file
		}
	}
	contents, err := m.contentsByPath(ctx, blobs, limit)
	if err != nil {
		return nil, err
	}
	for path, content := range contents {
		files[path] = repofile.File{Content: []byte(content), Via: files[path].Via}
	}
	return files, nil
}

func (m *Mirror) contentsByPath(ctx context.Context, blobs map[string]queue.SHA, limit int) (map[string]string, error) {
	contents, err := m.contents(ctx, slices.Compact(slices.Sorted(maps.Values(blobs))), limit)
	if err != nil {
		return nil, err
	}
	byPath := make(map[string]string, len(blobs))
	for path, blob := range blobs {
		byPath[path] = contents[blob]
	}
	return byPath, nil
}

// Paths lists the files, symbolic links and submodules of a commit.
func (m *Mirror) Paths(ctx context.Context, commit queue.SHA) ([]string, error) {
	return with(ctx, m, []queue.SHA{commit}, func() ([]string, error) {
		out, err := m.ask(ctx, m.offline, "ls-tree", "-r", "-z", "--name-only", "--full-tree", string(commit))
		return splitNUL(out), err
	})
}

// listing holds the blobs of a tree's regular files and of its symbolic links, by path.
type listing struct{ files, links map[string]queue.SHA }

func everything(string) bool { return true }

// list finds the files and links that match.
func (m *Mirror) list(ctx context.Context, at queue.SHA, match func(string) bool, within ...string) (listing, error) {
	out, err := m.ask(ctx, m.offline, append([]string{"ls-tree", "-r", "-z", "--full-tree", string(at), "--"}, within...)...)
	if err != nil {
		return listing{}, err
	}
	return parseTree(out, match), nil
}

// parseTree reads the output of ls-tree.
func parseTree(out string, match func(string) bool) listing {
	tree := listing{files: map[string]queue.SHA{}, links: map[string]queue.SHA{}}
	for entry := range strings.SplitSeq(out, "\x00") {
		about, path, _ := strings.Cut(entry, "\t")
		switch mode, blob, isBlob := strings.Cut(about, " blob "); {
		case !isBlob || !match(path):
		case isRegular(mode):
			tree.files[strings.Clone(path)] = queue.SHA(blob)
		default:
			tree.links[strings.Clone(path)] = queue.SHA(blob)
		}
	}
	return tree
}

func isRegular(mode string) bool { return strings.HasPrefix(mode, "100") }

// contents reads the first limit+1 bytes of each blob.
func (m *Mirror) contents(ctx context.Context, blobs []queue.SHA, limit int) (map[queue.SHA]string, error) {
	key := func(blob queue.SHA) string { return fmt.Sprint(blob, ":", limit) }
	contents := make(map[queue.SHA]string, len(blobs))
	var unread []queue.SHA
	for _, blob := range blobs {
		if known, ok := m.recall(key(blob)); ok {
			contents[blob] = known.out
		} else {
			unread = append(unread, blob)
		}
	}
	if len(unread) == 0 {
		return contents, nil
	}
	if err := m.fetchBlobs(ctx, unread); err != nil {
		return nil, err
	}
	_, err := m.offline(ctx, command{
		args:  []string{"cat-file", "--batch=%(objectsize)", "--buffer"},
		stdin: lines(unread),
		read: func(out io.Reader) (err error) {
			r := bufio.NewReader(out)
			for _, blob := range unread {
				if contents[blob], err = nextBlob(r, limit); err != nil {
					return fmt.Errorf("could not read %s: %w", blob, err)
				}
			}
			return nil
		},
	})
	if err != nil {
		return nil, err
	}
	for _, blob := range unread {
		m.remember(key(blob), answer{out: contents[blob]})
	}
	return contents, nil
}

// nextBlob reads a line with a size, that many bytes and a newline. It keeps at most limit+1 bytes.
func nextBlob(r *bufio.Reader, limit int) (string, error) {
	header, err := r.ReadString('\n')
	if err != nil {
		return "", err
	}
	size, err := strconv.Atoi(strings.TrimSpace(header))
	if err != nil || size < 0 {
		return "", errors.New(strings.TrimSpace(header))
	}
	content := make([]byte, min(size-1, limit)+1)
	if _, err := io.ReadFull(r, content); err != nil {
		return "", err
	}
	_, err = r.Discard(size - len(content) + 1)
	return string(content), err
}
