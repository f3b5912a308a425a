//go:build unix

package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/store/storetest"
)

// The lease lasts an hour in these tests, so that no takeover can stand in for what they test.

func TestWorkResumesWhenTheDatabaseTakesWritesAgain(t *testing.T) {
	t.Parallel()
	storage := storetest.Postgres(t)
	alterRole := withOwnRole(t, &storage)
	link := startLink(t, &storage)
	s := open(t, storage)
	s.timing.lease = time.Hour
	s.serve(widgets)
	runs := s.puppet(LaneQueue, rarely)
	interrupted := next(t, runs)

	alterRole(`SET default_transaction_read_only = on`)
	link.set(true) // as after a restart, every connection is made anew
	interrupted.done()
	for range 2 * postgresWriters {
		if s.Ready(t.Context()) == nil {
			t.Fatal("the store is ready with a database that takes no writes")
		}
	}

	alterRole(`RESET default_transaction_read_only`)
	s.receive(Delivery{Lane: LaneQueue, Repo: widgets})
	next(t, runs).done()
}

func TestOneRefusedWriteRetiresEveryConnection(t *testing.T) {
	t.Parallel()
	s := open(t, storetest.Postgres(t))
	readerID := func() (id int) {
		ok(t, s.reader.QueryRowContext(t.Context(), `SELECT pg_backend_pid()`).Scan(&id))
		return id
	}
	former := readerID()
	_, err := s.writer.Exec(`SET default_transaction_read_only = on`)
	ok(t, err)

	s.receive(Delivery{Lane: LaneQueue, Repo: widgets})
	if readerID() == former {
		t.Error("a reader stayed with the server that refused a write")
	}
}

func TestWorkResumesWhenConnectionsFallSilent(t *testing.T) {
	t.Parallel()
	storage := storetest.Postgres(t)
	link := startLink(t, &storage)
	s := open(t, storage)
	defer link.set(false) // or closing the store waits for the silent connections
	s.timing.lease = time.Hour
	s.serve(widgets)
	runs := s.puppet(LaneQueue, rarely)
	interrupted := next(t, runs)
	ok(t, s.Wake(t.Context(), LaneQueue, widgets))

	link.silence()
	interrupted.done()
	next(t, runs).done()
}

// withOwnRole makes the storage's connections use a new role, and returns a way to alter it.
func withOwnRole(t *testing.T, storage *config.Storage) (alter func(clause string)) {
	admin, err := pgx.Connect(t.Context(), storage.DatabaseURL)
	ok(t, err)
	execute := func(statement string) {
		_, err := admin.Exec(context.Background(), statement)
		ok(t, err)
	}
	u, err := url.Parse(storage.DatabaseURL)
	ok(t, err)
	role, password := u.Query().Get("search_path"), rand.Text()
	execute(`CREATE ROLE ` + role + ` LOGIN PASSWORD '` + password + `'; GRANT ALL ON SCHEMA ` + role + ` TO ` + role)
	t.Cleanup(func() {
		execute(`DROP OWNED BY ` + role + ` CASCADE; DROP ROLE ` + role)
		ok(t, admin.Close(context.Background()))
	})
	u.User = url.UserPassword(role, password)
	storage.DatabaseURL = u.String()
	return func(clause string) { execute(`ALTER ROLE ` + role + ` ` + clause) }
}

func TestWorkSurvivesAnOutageOfTheDatabase(t *testing.T) {
	t.Parallel()
	storage := storetest.Postgres(t)
	link := startLink(t, &storage)
	s := open(t, storage)
	s.timing = hasty
	s.serve(widgets)
	runs := s.puppet(LaneQueue, rarely)
	stranded := next(t, runs)

	link.set(false)
	delivery := Delivery{ID: "again", Lane: LaneQueue, Repo: widgets}
	if _, err := s.Receive(t.Context(), delivery); err == nil || s.Ready(t.Context()) == nil {
		t.Error("without its database, the store takes deliveries or is ready")
	}
	next(t, stranded.ctx.Done())
	if err := stranded.Err(); !errors.Is(err, ErrLeaseLost) {
		t.Errorf("a lease that cannot be renewed gives %v", err)
	}

	link.set(true)
	eventually(t, "the store is ready", func() bool { return s.Ready(t.Context()) == nil })
	next(t, runs).done()
	s.receive(delivery)
	next(t, runs).done()
}

// link is a connection to PostgreSQL that can be cut or silenced.
type link struct {
	mu    sync.Mutex
	down  bool
	conns []net.Conn
	era   atomic.Int32
}

// startLink puts a link between the storage and its database.
func startLink(t *testing.T, storage *config.Storage) *link {
	server, err := pgconn.ParseConfig(storage.DatabaseURL)
	ok(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ok(t, err)
	u, err := url.Parse(storage.DatabaseURL)
	ok(t, err)
	options := u.Query()
	options.Del("host")
	options.Del("port")
	u.Host, u.RawQuery = listener.Addr().String(), options.Encode()
	storage.DatabaseURL = u.String()

	l := &link{}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			l.join(near, server)
		}
	}()
	return l
}

func (l *link) join(near net.Conn, server *pgconn.Config) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down {
		near.Close()
		return
	}
	network, address := pgconn.NetworkAddress(server.Host, server.Port)
	far, err := net.Dial(network, address)
	if err != nil {
		near.Close()
		return
	}
	l.conns = append(l.conns, near)
	era := l.era.Load()
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(muffled{to, l, era}, from)
		to.Close()
	}
	go pass(near, far)
	go pass(far, near)
}

func (l *link) set(up bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down = !up
	for _, conn := range l.conns {
		conn.Close()
	}
	l.conns = nil
}

// silence drops all that is sent on the connections that are open, and closes none. New ones work.
func (l *link) silence() { l.era.Add(1) }

// muffled is a connection that passes nothing on once its era is over.
type muffled struct {
	net.Conn
	link *link
	era  int32
}

func (c muffled) Write(p []byte) (int, error) {
	if c.link.era.Load() != c.era {
		return len(p), nil
	}
	return c.Conn.Write(p)
}
