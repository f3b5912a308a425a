package handlers

import (
	"fmt"
	"net/http"
)

// healthy says that the process is alive. It does not ask the database, whose outage a restart
// would not mend.
func healthy(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, "ok") }

// readiness says whether a delivery could be stored and acted on now.
type readiness struct{ Options }

func (h readiness) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h.Store.Ready(r.Context()); err != nil {
		// Anyone may ask, and the cause names hosts and paths.
		h.Log.Warn("not ready", "error", err)
		answer(w, http.StatusServiceUnavailable, "the database or the data folder cannot be used; the server's log says why")
		return
	}
	answer(w, http.StatusOK, "ok")
}

// answer replies with one line of plain text.
func answer(w http.ResponseWriter, status int, line string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	fmt.Fprintln(w, line)
}
