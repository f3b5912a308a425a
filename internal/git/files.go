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

	"github.com/submit-queue/submit-queue/queue"
)

// ReadFile reads one file of a commit or a tree, as [Mirror.ReadFiles] does.
func (m *Mirror) ReadFile(ctx context.Context, at queue.SHA, path string, limit int) (content []byte, found bool, err error) {
	if !fs.ValidPath(path) || strings.ContainsRune(path, 0) {
		return nil, false, fmt.Errorf("%w: %q is not a path from the repository's root", ErrInvalid, path)
	}
	files, err := m.read(ctx, at, func(p string) bool { return p == path }, limit, path)
	content, found = files[path]
	return content, found, err
}

// ReadFiles reads the regular files whose paths match, fetching them in one request. Symbolic
// links and submodules count as absent. A file longer than limit is cut at limit+1 bytes.
func (m *Mirror) ReadFiles(ctx context.Context, at queue.SHA, match func(path string) bool, limit int) (map[string][]byte, error) {
	return m.read(ctx, at, match, limit)
}

func (m *Mirror) read(ctx context.Context, at queue.SHA, match func(string) bool, limit int, within ...string) (map[string][]byte, error) {
	if limit < 0 {
		return nil, fmt.Errorf("%w: the size limit %d is negative", ErrInvalid, limit)
	}
	return with(ctx, m, []queue.SHA{at}, func() (map[string][]byte, error) {
		blobs, err := m.list(ctx, at, match, within...)
		if err != nil {
			return nil, err
		}
		contents, err := m.contents(ctx, slices.Compact(slices.Sorted(maps.Values(blobs))), limit)
		if err != nil {
			return nil, err
		}
		files := make(map[string][]byte, len(blobs))
		for path, blob := range blobs {
			files[path] = []byte(contents[blob])
		}
		return files, nil
	})
}

// list finds the blob of each regular file that matches.
func (m *Mirror) list(ctx context.Context, at queue.SHA, match func(string) bool, within ...string) (map[string]queue.SHA, error) {
	out, err := m.ask(ctx, m.offline, append([]string{"ls-tree", "-r", "-z", "--full-tree", string(at), "--"}, within...)...)
	if err != nil {
		return nil, err
	}
	return parseTree(out, match), nil
}

// parseTree reads the output of ls-tree.
func parseTree(out string, match func(string) bool) map[string]queue.SHA {
	blobs := map[string]queue.SHA{}
	for entry := range strings.SplitSeq(out, "\x00") {
		about, path, _ := strings.Cut(entry, "\t")
		if mode, blob, ok := strings.Cut(about, " blob "); ok && isRegular(mode) && match(path) {
			blobs[strings.Clone(path)] = queue.SHA(blob)
		}
	}
	return blobs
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
