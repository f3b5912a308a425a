package git

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/queue"
)

// errLost marks an object that a repository lacks although its history refers to it.
var errLost = errors.New("an object is missing from the repository")

// Objects reads and writes a repository's objects in bulk. However many it is asked for, one process
// reads them all. It never needs a blob, and is not safe for concurrent use.
type Objects struct {
	run      runner
	requests io.Writer
	answers  *bufio.Reader
}

// Objects calls use on a mirror that holds the commits or tags needed. If the mirror proves damaged,
// use is called again on a new one. It must not call the mirror's other methods.
func (m *Mirror) Objects(ctx context.Context, needs []queue.SHA, use func(*Objects) error) error {
	return m.do(ctx, needs, func() error { return m.objects(ctx, use) })
}

func (m *Mirror) objects(ctx context.Context, use func(*Objects) error) error {
	m.clone.grown.Store(true)
	err := withObjects(ctx, m.offline, use)
	if errors.Is(err, errLost) {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	return err
}

func withObjects(ctx context.Context, run runner, use func(*Objects) error) error {
	input, requests := io.Pipe()
	var used error
	_, err := run(ctx, command{args: []string{"cat-file", "--batch-command", "--buffer"}, input: input, read: func(out io.Reader) error {
		defer requests.Close()
		used = use(&Objects{run: run, requests: requests, answers: bufio.NewReaderSize(out, 64<<10)})
		return nil
	}})
	return cmp.Or(err, used)
}

// Find calls each with every object in turn, and with the zero Object for one that is absent.
func (o *Objects) Find(shas []queue.SHA, each func(i int, object Object)) error {
	if err := checkSHAs(shas...); err != nil {
		return err
	}
	var request bytes.Buffer
	for _, sha := range shas {
		request.WriteString("contents " + string(sha) + "\n")
	}
	request.WriteString("flush\n")
	// If git has died, only reading will show it: this write would wait until the pipe is closed.
	go func() { _, _ = request.WriteTo(o.requests) }()
	for i := range shas {
		object, err := nextObject(o.answers)
		if err != nil {
			return fmt.Errorf("read %s: %w", shas[i], err)
		}
		each(i, object)
	}
	return nil
}

// nextObject reads one answer of "git cat-file --batch".
func nextObject(r *bufio.Reader) (Object, error) {
	header, err := r.ReadString('\n')
	words := strings.Fields(header)
	if err != nil || len(words) != 3 { // "<sha> missing"
		return Object{}, err
	}
	size, err := strconv.Atoi(words[2])
	if err != nil {
		return Object{}, err
	}
	data := make([]byte, size+len("\n"))
	_, err = io.ReadFull(r, data)
	return Object{Kind: Kind(words[1]), Data: data[:size]}, err
}

// Read is [Objects.Find] for objects that must be there, and of one kind.
func (o *Objects) Read(kind Kind, shas []queue.SHA, each func(i int, data []byte)) error {
	var wrong error
	err := o.Find(shas, func(i int, object Object) {
		switch {
		case wrong != nil:
		case object.Kind == "":
			wrong = fmt.Errorf("%w: %s", errLost, shas[i])
		case object.Kind != kind:
			wrong = fmt.Errorf("%w: %s is not a %s", ErrInvalid, shas[i], kind)
		default:
			each(i, object.Data)
		}
	})
	return cmp.Or(err, wrong)
}

// Folders gives the tree that each commit has at a path, or "" where that is no folder.
//
// It reads the trees a level at a time. Asked for "commit:path", git would say the same of a tree that
// it cannot read as of a folder that is not there.
func (o *Objects) Folders(commits []queue.SHA, path string) ([]queue.SHA, error) {
	trees := make([]queue.SHA, len(commits))
	err := o.Read(KindCommit, commits, func(i int, data []byte) { trees[i] = queue.SHA(Header(data, "tree")) })
	if err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(path, "/") {
		outer := slices.DeleteFunc(slices.Compact(slices.Clone(trees)), func(tree queue.SHA) bool { return tree == "" })
		inner := make(map[queue.SHA]queue.SHA, len(outer))
		if err := o.Read(KindTree, outer, func(i int, data []byte) { inner[outer[i]] = folderIn(data, name) }); err != nil {
			return nil, err
		}
		for i, tree := range trees {
			trees[i] = inner[tree]
		}
	}
	return trees, nil
}

// folderIn finds a folder in a tree, whose entries are a mode, a space, a name, a NUL and a binary id.
func folderIn(tree []byte, name string) queue.SHA {
	const idSize = 20
	for {
		label, rest, _ := bytes.Cut(tree, []byte{0})
		if len(rest) < idSize {
			return ""
		}
		// Some old tools wrote the mode with a leading zero.
		if entry, ok := bytes.CutPrefix(bytes.TrimLeft(label, "0"), []byte("40000 ")); ok && string(entry) == name {
			return queue.SHA(hex.EncodeToString(rest[:idSize]))
		}
		tree = rest[idSize:]
	}
}

// Line lists a commit's first-parent line, oldest first.
func (o *Objects) Line(ctx context.Context, tip queue.SHA) ([]queue.SHA, error) {
	if err := checkSHAs(tip); err != nil {
		return nil, err
	}
	out, err := o.run(ctx, command{args: []string{"rev-list", "--first-parent", "--reverse", string(tip), "--"}})
	var line []queue.SHA
	for sha := range strings.FieldsSeq(out) {
		line = append(line, queue.SHA(sha))
	}
	return line, err
}

// LineAfter lists the commits of tip's first-parent line that descend from start, oldest first. Start
// may have been merged into that line. If it is absent or no ancestor of tip, the error is [ErrNotFastForward].
func (o *Objects) LineAfter(ctx context.Context, start, tip queue.SHA) (line []queue.SHA, err error) {
	if start == tip {
		return nil, nil
	}
	var kind Kind
	if err := cmp.Or(checkSHAs(tip), o.Find([]queue.SHA{start}, func(_ int, object Object) { kind = object.Kind })); err != nil {
		return nil, err
	}
	if kind != KindCommit {
		return nil, ErrNotFastForward
	}
	// With --first-parent, git would not see that a merge descends from what it brought in.
	firstParents, err := o.firstParents(ctx, "--ancestry-path", "^"+string(start), string(tip))
	if err != nil {
		return nil, err
	}
	for at := tip; firstParents[at] != ""; at = firstParents[at] {
		line = append(line, at)
	}
	if line == nil {
		return nil, ErrNotFastForward
	}
	slices.Reverse(line)
	return line, nil
}

// FirstParents gives every ancestor of tip, and tip itself, with its first parent. That of a root is "".
func (o *Objects) FirstParents(ctx context.Context, tip queue.SHA) (map[queue.SHA]queue.SHA, error) {
	if err := checkSHAs(tip); err != nil {
		return nil, err
	}
	return o.firstParents(ctx, string(tip))
}

func (o *Objects) firstParents(ctx context.Context, revisions ...string) (map[queue.SHA]queue.SHA, error) {
	out, err := o.run(ctx, command{args: slices.Concat([]string{"rev-list", "--parents"}, revisions, []string{"--"})})
	parents := map[queue.SHA]queue.SHA{}
	for row := range strings.Lines(out) {
		commit, rest, _ := strings.Cut(strings.TrimSpace(row), " ")
		parent, _, _ := strings.Cut(rest, " ")
		parents[queue.SHA(commit)] = queue.SHA(parent)
	}
	return parents, err
}

// Write stores the pack's objects.
func (o *Objects) Write(ctx context.Context, pack *Pack) error {
	// As git does with a fetch, it keeps only a large pack whole.
	const unpackLimit = 100
	args := []string{"index-pack", "--stdin"}
	switch {
	case pack.count == 0:
		return nil
	case pack.count < unpackLimit:
		args = []string{"unpack-objects", "-q"}
	}
	_, err := o.run(ctx, command{args: args, input: pack.reader()})
	return err
}
