package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Storage says where the server keeps its state.
type Storage struct {
	DataDir     string `env:"SUBMIT_QUEUE_DATA_DIR" placeholder:"DIR" help:"Folder for SQLite, the mirrors and saved credentials. Default: the user's state folder."`
	DatabaseURL string `env:"SUBMIT_QUEUE_DATABASE_URL" placeholder:"URL" help:"A postgres:// URL. Default: SQLite in the data folder."`
}

// Resolve fills in the default folder and checks the database's URL.
func (s *Storage) Resolve() error {
	scheme, _, _ := strings.Cut(s.DatabaseURL, "://")
	if s.DatabaseURL != "" && scheme != "postgres" && scheme != "postgresql" {
		return errors.New("SUBMIT_QUEUE_DATABASE_URL must start with postgres://; leave it unset to use SQLite")
	}
	if s.DataDir != "" {
		return nil
	}
	state := os.Getenv("XDG_STATE_HOME")
	if state == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return fmt.Errorf("no state folder (%w); set SUBMIT_QUEUE_DATA_DIR", err)
		}
		state = filepath.Join(home, ".local", "state")
	}
	s.DataDir = filepath.Join(state, "submit-queue")
	return nil
}

// Server holds the settings of "submit-queue serve". Each is a flag and a variable.
type Server struct {
	Credentials `embed:""`
	Storage     `embed:""`

	Listen          string        `env:"SUBMIT_QUEUE_LISTEN" placeholder:"ADDR" help:"Address to serve on. Default: the port in the PORT variable, else :8080."`
	PublicURL       string        `env:"SUBMIT_QUEUE_PUBLIC_URL" placeholder:"URL" help:"Where people reach this server; needed for links to the dashboard and for sign-in."`
	MetricsListen   string        `env:"SUBMIT_QUEUE_METRICS_LISTEN" placeholder:"ADDR" help:"Address to serve /metrics on. Default: off."`
	Resync          time.Duration `env:"SUBMIT_QUEUE_RESYNC" default:"1m" help:"How often to look for what no delivery announced; at least 1s."`
	WritesPerMinute int           `env:"SUBMIT_QUEUE_WRITES_PER_MINUTE" default:"72" placeholder:"N" help:"Writes to GitHub that all replicas together make for one installation; an hour has 6.25 times as many. 0 switches pacing off. Default: 72."`
	Retention       time.Duration `env:"SUBMIT_QUEUE_RETENTION" default:"2160h" help:"How long to keep history and unused mirrors."`
	AllowAccounts   []string      `env:"SUBMIT_QUEUE_ALLOW_ACCOUNTS" placeholder:"LOGIN" help:"Accounts to serve beside the App's owner, or * for all."`
	NotifyURL       string        `env:"SUBMIT_QUEUE_NOTIFY_URL" placeholder:"URL" help:"A Slack-compatible webhook that hears of broken branches, stalls and freezes."`
	NotifyWebhooks  string        `env:"SUBMIT_QUEUE_NOTIFY_WEBHOOKS" placeholder:"LIST" help:"Webhooks that rules may pick by name, each as NAME URL OWNER/REPO…, with semicolons between."`
	OldSecret       string        `env:"SUBMIT_QUEUE_OLD_WEBHOOK_SECRET" name:"old-webhook-secret" placeholder:"SECRET" help:"A second webhook secret to accept while you rotate it."`
	DryRun          bool          `env:"SUBMIT_QUEUE_DRY_RUN" help:"Show what would be queued and why, and write nothing to GitHub."`
	LogLevel        string        `env:"SUBMIT_QUEUE_LOG_LEVEL" default:"info" enum:"debug,info,warn,error" help:"One of debug, info, warn and error."`
	LogFormat       string        `env:"SUBMIT_QUEUE_LOG_FORMAT" default:"text" enum:"text,json" help:"Either text or json."`
}

// Resolve fills in defaults and saved credentials, and reports every setting that is wrong.
func (s *Server) Resolve() error {
	if err := s.Storage.Resolve(); err != nil {
		return err
	}
	s.Listen = cmp.Or(s.Listen, ":"+cmp.Or(os.Getenv("PORT"), "8080"))
	s.PublicURL = strings.TrimRight(s.PublicURL, "/")
	_, badWebhooks := s.Webhooks()
	problems := []error{
		s.Credentials.Resolve(s.DataDir),
		checkURL("SUBMIT_QUEUE_PUBLIC_URL", s.PublicURL),
		checkURL("SUBMIT_QUEUE_NOTIFY_URL", s.NotifyURL),
		badWebhooks,
	}
	if s.WebhookSecret == "" {
		problems = append(problems, missing("SUBMIT_QUEUE_WEBHOOK_SECRET", "the App's webhook secret, without which anyone could forge a delivery"))
	}
	if s.Resync < time.Second {
		problems = append(problems, fmt.Errorf("SUBMIT_QUEUE_RESYNC is %s; set it to 1s or more", s.Resync))
	}
	if s.WritesPerMinute < 0 {
		problems = append(problems, fmt.Errorf("SUBMIT_QUEUE_WRITES_PER_MINUTE is %d; set it to 1 or more, or to 0 for no pacing", s.WritesPerMinute))
	}
	if s.Retention < time.Hour {
		problems = append(problems, fmt.Errorf("SUBMIT_QUEUE_RETENTION is %s; set it to 1h or more", s.Retention))
	}
	return errors.Join(problems...)
}

// checkURL leaves the value out of its error, since a URL may hold a secret.
func checkURL(name, value string) error {
	if value == "" {
		return nil
	}
	if u, err := url.Parse(value); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return fmt.Errorf("%s is not a web address; start it with https:// or http://", name)
	}
	return nil
}
