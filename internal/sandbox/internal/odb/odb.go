// Package odb reads and writes the objects of a real git repository, starting
// git only for what needs it: packs and merges of file contents.
package odb

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
)

// SHA names an object. The empty SHA names none.
type SHA string

// Zero is how git spells "no object" on the wire.
const Zero SHA = "0000000000000000000000000000000000000000"

// Valid reports whether s is forty lower-case hexadecimal digits.
func (s SHA) Valid() bool {
	return len(s) == len(Zero) && strings.Trim(string(s), "0123456789abcdef") == ""
}

// OrZero returns s, or Zero if s is empty.
func (s SHA) OrZero() SHA {
	if s == "" {
		return Zero
	}
	return s
}

// Store is the object database of a bare repository. Only Unpack may run
// beside other calls. An object that cannot be read counts as absent.
type Store struct {
	dir     string
	commits map[SHA]*Commit
	trees   map[SHA][]Entry
	packed  atomic.Bool
	reader  *packReader
}

// Open returns the store of the bare repository at dir.
func Open(dir string) *Store {
	return &Store{dir: dir, commits: map[SHA]*Commit{}, trees: map[SHA][]Entry{}}
}

// Close ends the process that reads packs, if there is one.
func (s *Store) Close() {
	if s.reader != nil {
		s.reader.in.Close()
		_ = s.reader.cmd.Wait()
		s.reader = nil
	}
}

// Git returns a git command for the repository at dir that ignores the user's configuration.
func Git(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	return cmd
}

// Unpack adds the objects of a pack. Small packs become loose objects, which Read needs no process for.
func (s *Store) Unpack(ctx context.Context, pack []byte) error {
	const headerSize, looseLimit = 12, 300
	if len(pack) < headerSize || !bytes.HasPrefix(pack, []byte("PACK")) {
		return errors.New("not a pack")
	}
	args := []string{"unpack-objects", "-q"}
	switch objects := binary.BigEndian.Uint32(pack[8:]); {
	case objects == 0:
		return nil
	case objects > looseLimit:
		args = []string{"index-pack", "--stdin", "--fix-thin"}
		s.packed.Store(true)
	}
	cmd := Git(ctx, s.dir, args...)
	cmd.Stdin = bytes.NewReader(pack)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(out))
	}
	return nil
}

func (s *Store) loosePath(sha SHA) string {
	return filepath.Join(s.dir, "objects", string(sha[:2]), string(sha[2:]))
}

// Read returns an object's kind and content. The kind is empty if it is absent.
func (s *Store) Read(sha SHA) (kind string, data []byte) {
	if !sha.Valid() {
		return "", nil
	}
	kind, data, err := s.readLoose(sha)
	if err != nil && s.packed.Load() {
		kind, data, err = s.readPacked(sha)
	}
	if err != nil {
		return "", nil
	}
	return kind, data
}

func (s *Store) readLoose(sha SHA) (string, []byte, error) {
	compressed, err := os.ReadFile(s.loosePath(sha))
	if err != nil {
		return "", nil, err
	}
	z, err := zlib.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return "", nil, err
	}
	raw, err := io.ReadAll(z)
	header, data, _ := bytes.Cut(raw, []byte{0})
	kind, _, _ := strings.Cut(string(header), " ")
	return kind, data, err
}

// packReader is a running "git cat-file --batch".
type packReader struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func (s *Store) readPacked(sha SHA) (kind string, data []byte, err error) {
	if s.reader == nil {
		cmd := Git(context.Background(), s.dir, "cat-file", "--batch")
		in, inErr := cmd.StdinPipe()
		out, outErr := cmd.StdoutPipe()
		if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
			return "", nil, err
		}
		s.reader = &packReader{cmd, in, bufio.NewReader(out)}
	}
	fmt.Fprintln(s.reader.in, sha)
	header, err := s.reader.out.ReadString('\n')
	if err != nil {
		s.Close()
		return "", nil, err
	}
	var size int
	if _, err := fmt.Sscanf(header, string(sha)+" %s %d", &kind, &size); err != nil {
		return "", nil, os.ErrNotExist
	}
	data = make([]byte, size+1) // a newline follows the content
	_, err = io.ReadFull(s.reader.out, data)
	return kind, data[:size], err
}

// A zlib writer holds a megabyte of state, far more than most objects.
var compressors = sync.Pool{New: func() any {
	z, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed)
	return z
}}

// Write stores an object and returns its name.
func (s *Store) Write(kind string, data []byte) (SHA, error) {
	raw := append(fmt.Appendf(nil, "%s %d\x00", kind, len(data)), data...)
	sum := sha1.Sum(raw)
	sha := SHA(hex.EncodeToString(sum[:]))
	path := s.loosePath(sha)
	if _, err := os.Stat(path); err == nil {
		return sha, nil
	}
	var compressed bytes.Buffer
	z := compressors.Get().(*zlib.Writer)
	defer compressors.Put(z)
	z.Reset(&compressed)
	if _, err := z.Write(raw); err != nil {
		return "", err
	}
	if err := z.Close(); err != nil {
		return "", err
	}
	return sha, WriteFile(path, compressed.Bytes())
}

// WriteFile replaces a file in one step, creating its folder. The temporary
// name ends in ".lock", which git never takes for a ref or an object.
func WriteFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path+".lock", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".lock", path)
}
