package state

import (
	"reflect"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/submit-queue/submit-queue/config"
	"github.com/submit-queue/submit-queue/internal/repofile"
	"github.com/submit-queue/submit-queue/queue"
)

// Organization is the rules file that an installation's repositories share.
type Organization struct {
	Installation queue.InstallationID `json:"-"`
	// Version counts how often it has been stored.
	Version int64 `json:"-"`
	// Source is the repository that holds the file, or is zero if there is none.
	Source queue.Repository `json:"source,omitzero"`
	// Gone says that the App no longer reaches Source, whose last rules hold.
	Gone  bool  `json:"gone,omitempty"`
	Rules Rules `json:"rules,omitzero"`
}

// HoldsOrganization reports whether a repository is the one for its organization's rules.
func HoldsOrganization(r queue.Repository) bool {
	return strings.EqualFold(r.Name, config.OrganizationRepository)
}

// Locate finds the source among all of the installation's repositories.
func (o *Organization) Locate(repositories []queue.Repository) {
	switch i := slices.IndexFunc(repositories, HoldsOrganization); {
	case i >= 0:
		if repositories[i].ID != o.Source.ID {
			o.Rules.Commit = "" // it was another repository's
		}
		o.Source, o.Gone = repositories[i], false
	case len(o.Rules.Text) > 0:
		o.Gone, o.Rules.Commit, o.Rules.Error = true, "", ""
	default:
		o.Source, o.Rules = queue.Repository{}, Rules{}
	}
}

// Reachable reports whether there is a source to read.
func (o Organization) Reachable() bool { return o.Source.ID != 0 && !o.Gone }

// Unread reports whether there is a source of which it is not known what it holds.
func (o Organization) Unread() bool { return o.Reachable() && !o.Rules.Valid && o.Rules.Error == "" }

// SetRules takes in the file as it is at a tip of the source. If it is invalid, the last good rules
// hold, and the problem is returned.
func (o *Organization) SetRules(tip queue.SHA, file repofile.File) (problem error) {
	_, problem = ParseOrganization(file)
	o.Rules.take(tip, file, problem)
	return problem
}

// ParseOrganization reads an organization's rules file. One that is absent sets nothing.
func ParseOrganization(source repofile.File) (config.Organization, error) {
	if source.Err != nil {
		return config.Organization{}, source.Err
	}
	return config.ParseOrganization(source.Content)
}

// Differs reports whether a repository could tell two versions apart. Most commits leave the file alone.
func (o Organization) Differs(other Organization) bool {
	return o.Unread() != other.Unread() || !reflect.DeepEqual(o.passOn(o.Source.ID), other.passOn(other.Source.ID))
}

// Inherited is a repository's copy of its organization's rules, which only its own passes change.
type Inherited struct {
	// Text is the last version that was valid.
	Text []byte `json:"text,omitempty"`
	// Private says that not everybody may read it.
	Private bool `json:"private,omitempty"`
	// Invalid says that the file is so now, and NeverValid that it always has been.
	Invalid    bool `json:"invalid,omitempty"`
	NeverValid bool `json:"never_valid,omitempty"`
	// Error is what is wrong with it. It may quote the file, so a private source keeps it to itself.
	Error string `json:"error,omitempty"`
	// Gone and Via are as in the [Organization]. Only the source has Via.
	Gone bool     `json:"gone,omitempty"`
	Via  []string `json:"via,omitempty"`
}

func (o Organization) passOn(to queue.RepoID) Inherited {
	invalid := o.Rules.Error != ""
	in := Inherited{Invalid: invalid, NeverValid: invalid && !o.Rules.Valid, Gone: o.Gone}
	if len(o.Rules.Text) > 0 {
		in.Text, in.Private = o.Rules.Text, o.Source.Private
	}
	if to == o.Source.ID || !o.Source.Private {
		in.Error = o.Rules.Error
	}
	if to == o.Source.ID {
		in.Via = o.Rules.Via
	}
	return in
}

// parsed remembers organizations' files by their text, which every pass, page and scrape of each of
// their repositories would otherwise parse again.
var parsed, _ = lru.New[string, config.Organization](64) // only a size below 1 fails

// organization parses the inherited rules.
func (r Repository) organization() (o config.Organization, err error) {
	inherited := r.Ledger.Inherited
	o, known := parsed.Get(string(inherited.Text))
	if !known {
		if o, err = config.ParseOrganization(inherited.Text); err != nil {
			return o, err
		}
		parsed.Add(string(inherited.Text), o)
	}
	o.Private = inherited.Private && !r.Private
	return o, nil
}

// Inherit takes in the organization's rules as they are stored. Until those have been read, the last ones hold.
func (r *Repo) Inherit(o Organization) {
	inherited := o.passOn(r.Repository.ID)
	if o.Unread() || reflect.DeepEqual(inherited, r.Ledger.Inherited) {
		return
	}
	r.Ledger.Inherited = inherited
	r.parseInherited()
	r.resolve()
	// Whether an edit of the repository's own file is valid depends on what lies beneath it.
	own := slices.Concat(config.RulesPaths, r.Ledger.Rules.Via)
	for _, pr := range r.Pulls {
		if slices.ContainsFunc(pr.Change.Files, func(file string) bool { return slices.Contains(own, file) }) {
			pr.Stale.Change = true
		}
	}
}

// parseInherited counts rules that an earlier version took, and this one refuses, as never valid.
func (r *Repo) parseInherited() {
	var err error
	if r.organization, err = r.Repository.organization(); err != nil {
		r.Ledger.Inherited.Invalid, r.Ledger.Inherited.NeverValid = true, true
	}
}

// RulesProblem says what would be wrong with a rules file of the repository's own, or returns nil.
func (r *Repo) RulesProblem(source repofile.File) error {
	own, err := ParseRules(source)
	if err != nil {
		return err
	}
	return r.organization.Under(r.Repository.Name, own).Contradiction()
}
