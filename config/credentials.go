package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Credentials identify the GitHub App. They have the one setting that is saved with them, too.
type Credentials struct {
	GitHubURL      string `json:"github_url" env:"SUBMIT_QUEUE_GITHUB_URL" name:"github-url" placeholder:"URL" help:"Address of GitHub. Default: https://github.com."`
	AppID          int64  `json:"app_id" env:"SUBMIT_QUEUE_APP_ID" placeholder:"ID" help:"The App's id."`
	WebhookSecret  string `json:"webhook_secret" env:"SUBMIT_QUEUE_WEBHOOK_SECRET" placeholder:"SECRET" help:"The App's webhook secret."`
	PrivateKeyFile string `json:"-" env:"SUBMIT_QUEUE_PRIVATE_KEY_FILE" placeholder:"FILE" help:"File that holds the App's private key."`
	PrivateKey     string `json:"private_key" env:"SUBMIT_QUEUE_PRIVATE_KEY" placeholder:"PEM" help:"The App's private key itself."`
	ClientID       string `json:"client_id" env:"SUBMIT_QUEUE_CLIENT_ID" placeholder:"ID" help:"The App's client id; needed for sign-in."`
	ClientSecret   string `json:"client_secret" env:"SUBMIT_QUEUE_CLIENT_SECRET" placeholder:"SECRET" help:"The App's client secret; needed for sign-in."`
	// OptIn is nil where it is not set. See OptsIn.
	OptIn *bool `json:"opt_in,omitempty" env:"SUBMIT_QUEUE_OPT_IN" help:"Leave a repository alone unless it has a rules file or its organization's lists it. Default: off, unless setup saved it."`
}

// OptsIn reports whether repositories have to opt in.
func (c *Credentials) OptsIn() bool { return c.OptIn != nil && *c.OptIn }

// CredentialsFile is where "submit-queue setup" saves the credentials.
func CredentialsFile(dataDir string) string { return filepath.Join(dataDir, "credentials.json") }

// Save writes the credentials to the data folder in one step, for their owner's eyes only.
func (c *Credentials) Save(dataDir string) error {
	text, err := json.MarshalIndent(c, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return err
	}
	path := CredentialsFile(dataDir)
	if err := os.WriteFile(path+".new", append(text, '\n'), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Resolve reads the key file, takes what is unset from the saved credentials, and reports what
// is still missing to call GitHub.
func (c *Credentials) Resolve(dataDir string) error {
	if err := c.readKey(); err != nil {
		return err
	}
	if err := c.fillFrom(CredentialsFile(dataDir)); err != nil {
		return err
	}
	c.GitHubURL = strings.TrimRight(cmp.Or(c.GitHubURL, "https://github.com"), "/")
	problems := []error{checkURL("SUBMIT_QUEUE_GITHUB_URL", c.GitHubURL)}
	if c.AppID <= 0 {
		problems = append(problems, missing("SUBMIT_QUEUE_APP_ID", "the App's id"))
	}
	if c.PrivateKey == "" {
		problems = append(problems, missing("SUBMIT_QUEUE_PRIVATE_KEY_FILE", "the path of the App's private key"))
	}
	return errors.Join(problems...)
}

func (c *Credentials) readKey() error {
	if c.PrivateKeyFile == "" {
		// Many secret stores can hold only one line.
		c.PrivateKey = strings.ReplaceAll(c.PrivateKey, `\n`, "\n")
		return nil
	}
	if c.PrivateKey != "" {
		return errors.New("SUBMIT_QUEUE_PRIVATE_KEY_FILE and SUBMIT_QUEUE_PRIVATE_KEY are both set; keep one")
	}
	key, err := os.ReadFile(c.PrivateKeyFile)
	if err != nil {
		return fmt.Errorf("SUBMIT_QUEUE_PRIVATE_KEY_FILE: %w", err)
	}
	c.PrivateKey, c.PrivateKeyFile = string(key), ""
	return nil
}

func (c *Credentials) fillFrom(path string) error {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("read the saved credentials: %w", err)
	}
	var saved Credentials
	if err := json.Unmarshal(text, &saved); err != nil {
		return fmt.Errorf("%s is damaged (%w); restore it, or delete it and run \"submit-queue setup\"", path, err)
	}
	if c.AppID != 0 && c.AppID != saved.AppID {
		return nil // they belong to another App
	}
	c.AppID = saved.AppID
	c.GitHubURL = cmp.Or(c.GitHubURL, saved.GitHubURL)
	c.WebhookSecret = cmp.Or(c.WebhookSecret, saved.WebhookSecret)
	c.PrivateKey = cmp.Or(c.PrivateKey, saved.PrivateKey)
	c.ClientID = cmp.Or(c.ClientID, saved.ClientID)
	c.ClientSecret = cmp.Or(c.ClientSecret, saved.ClientSecret)
	c.OptIn = cmp.Or(c.OptIn, saved.OptIn)
	return nil
}

func missing(name, what string) error {
	return fmt.Errorf("%s is empty; set it to %s, or run \"submit-queue setup\"", name, what)
}
