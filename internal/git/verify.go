package git

import (
	"bytes"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// verifyRest is how many times its own length must pass between one verification and the next,
// so that an outage does not keep a large mirror's disk busy.
const verifyRest = 20

var errChecksum = errors.New("its checksum is wrong")

// verify names a file of objects that does not match its checksum. It finds nothing while it
// rests. "git fsck" would not do: it also objects to oddities that real histories have.
func (c *clone) verify(ctx context.Context) error {
	if !c.verifying.TryLock() {
		return nil
	}
	defer c.verifying.Unlock()
	began := time.Now()
	if began.Before(c.nextVerify) {
		return nil
	}
	c.use.RLock()
	defer c.use.RUnlock()
	defer func() { c.nextVerify = time.Now().Add(verifyRest * time.Since(began)) }()

	// git gives a file one of these names only once it is whole.
	for _, kind := range []struct {
		paths []string
		check func(*os.File) error
	}{
		{slices.DeleteFunc(c.files("objects/??", "*"), isUnfinished), checkLoose},
		{c.files("objects/pack", "pack-*.idx"), checkTrailer},
		{c.files("objects/pack", "pack-*.rev"), checkTrailer},
		{c.files("objects/pack", "pack-*.pack"), checkTrailer},
	} {
		for _, path := range kind.paths {
			if ctx.Err() != nil {
				return nil //nolint:nilerr // it has found nothing
			}
			file, err := os.Open(path)
			if err != nil {
				return nil //nolint:nilerr // running out of file handles, say, is no evidence of damage
			}
			if err = errors.Join(kind.check(file), file.Close()); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
	}
	return nil
}

// looseName is the name of the object that a loose file holds.
func looseName(path string) string { return filepath.Base(filepath.Dir(path)) + filepath.Base(path) }

func isUnfinished(path string) bool { return !fullSHA.MatchString(looseName(path)) }

// checkLoose checks a loose object, whose name is the checksum of its inflated content.
func checkLoose(file *os.File) error {
	content, err := zlib.NewReader(file)
	if err != nil {
		return err
	}
	sum, err := checksum(content)
	if err == nil && hex.EncodeToString(sum) != looseName(file.Name()) {
		return errChecksum
	}
	return err
}

// checkTrailer checks a file that ends with the checksum of the rest.
func checkTrailer(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	sum, err := checksum(io.LimitReader(file, info.Size()-sha1.Size))
	if err != nil {
		return err
	}
	trailer, err := io.ReadAll(file)
	if err == nil && !bytes.Equal(sum, trailer) {
		return errChecksum
	}
	return err
}

func checksum(r io.Reader) ([]byte, error) {
	hash := sha1.New()
	_, err := io.Copy(hash, r)
	return hash.Sum(nil), err
}
