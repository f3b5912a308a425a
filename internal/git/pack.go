package git

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"

	"github.com/submit-queue/submit-queue/queue"
)

// Kind is the type of an object.
type Kind string

// The kinds of object that are read and written whole.
const (
	KindCommit Kind = "commit"
	KindTree   Kind = "tree"
	KindTag    Kind = "tag"
)

// packCodes number the kinds, as gitformat-pack(5) does.
var packCodes = map[Kind]byte{KindCommit: 1, KindTree: 2, KindTag: 4}

// Object is an object, byte for byte as git stores it.
type Object struct {
	Kind Kind
	Data []byte
}

// SHA is the object's name.
func (o Object) SHA() queue.SHA {
	hash := sha1.New()
	fmt.Fprintf(hash, "%s %d\x00", o.Kind, len(o.Data))
	hash.Write(o.Data)
	return queue.SHA(hex.EncodeToString(hash.Sum(nil)))
}

// Header gives the first header of that name in a commit or a tag, or "".
func Header(data []byte, name string) string {
	for line := range bytes.Lines(data) {
		if line[0] == '\n' {
			break
		}
		if key, value, _ := bytes.Cut(line, []byte(" ")); string(key) == name {
			return string(bytes.TrimSuffix(value, []byte("\n")))
		}
	}
	return ""
}

// Message gives what follows the headers of a commit or a tag.
func Message(data []byte) []byte {
	_, message, _ := bytes.Cut(data, []byte("\n\n"))
	return message
}

// Pack gathers new objects for [Objects.Write]. The zero Pack is empty.
//
// "git fast-import" would store them too, but it tidies and refuses what it is given, and differently
// from one version to the next. A pack holds exactly our bytes, so their names depend on nothing else.
type Pack struct {
	entries bytes.Buffer
	count   uint32
	deflate *zlib.Writer
}

// Add adds an object, and returns its name.
func (p *Pack) Add(o Object) queue.SHA {
	// The kind shares a byte with the lowest four bits of the size. A high bit says that more follow.
	header := []byte{packCodes[o.Kind]<<4 | byte(len(o.Data)&0xf)}
	if rest := uint64(len(o.Data) >> 4); rest > 0 {
		header[0] |= 0x80
		header = binary.AppendUvarint(header, rest)
	}
	p.entries.Write(header)
	if p.deflate == nil {
		p.deflate, _ = zlib.NewWriterLevel(nil, zlib.BestSpeed) // it fails only for an unknown level
	}
	p.deflate.Reset(&p.entries)
	_, _ = p.deflate.Write(o.Data) // a buffer takes everything
	_ = p.deflate.Close()
	p.count++
	return o.SHA()
}

func (p *Pack) reader() io.Reader {
	header := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), p.count)
	hash := sha1.New()
	hash.Write(header)
	hash.Write(p.entries.Bytes())
	return io.MultiReader(bytes.NewReader(header), bytes.NewReader(p.entries.Bytes()), bytes.NewReader(hash.Sum(nil)))
}
