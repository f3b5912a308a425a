package pages

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"sync"
)

// staticVersion changes with any static file, so that browsers may keep those files for ever.
var staticVersion = sync.OnceValue(func() string {
	sum := sha256.New()
	names, _ := fs.Glob(files, "static/*") // the pattern is valid, and embedded files can be read
	for _, name := range names {
		data, _ := files.ReadFile(name)
		sum.Write(data)
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
})

// Asset is the address of a static file.
func (p *Page) Asset(name string) string { return p.Base + "/static/" + name + "?v=" + staticVersion() }

// Static serves the static file that a path ends in.
func Static(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	// During an upgrade, one server may be asked for another's version.
	if r.URL.Query().Get("v") == staticVersion() {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, "static/"+path.Base(r.URL.Path))
}
