package owners

import (
	"maps"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/repofile"
)

// checkout loads files of which those that read "-> target" are symbolic links, and "" are absent.
func checkout(files map[string]string) *Tree {
	tree := repofile.Tree{Links: map[string]string{}, IsFile: func(name string) bool { return files[name] != "" }}
	for name, text := range files {
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			tree.Links[name] = target
		}
	}
	read := map[string]repofile.File{}
	for name, text := range files {
		if IsOwnersFile(name) && text != "" {
			target, f := tree.Follow(name)
			f.Content = []byte(files[target])
			read[name] = f
		}
	}
	return Load(read)
}

var linked = map[string]string{
	"OWNERS":         "approvers: [root]",
	"OWNERS_ALIASES": "-> docs/teams",
	"docs/OWNERS":    "approvers: [dot]",
	"docs/teams":     "aliases: {keepers: [kim], web.team: [wes]}",
	"docs/keepers":   "approvers: [keepers]\noptions: {no_parent_owners: true}",
	"keys/OWNERS":    "-> ../docs/keepers",
	"web/OWNERS":     "approvers: [web.team]",
	"lost/OWNERS":    "-> ../docs/lost",
}

func TestLinks(t *testing.T) {
	check(t, checkout(linked),
		change{name: "a link governs its own folder", files: "keys/a", approvers: "root dot", uncovered: "keys/a", suggested: "kim"},
		change{name: "its target needs its owners", files: "docs/keepers", approvers: "dot", uncovered: "keys/OWNERS", suggested: "kim"},
		change{name: "and the target's own", files: "docs/keepers", approvers: "kim", uncovered: "docs/keepers", suggested: "dot"},
		change{name: "so do the aliases", files: "docs/teams", approvers: "dot", uncovered: "OWNERS_ALIASES", suggested: "root"},
		change{name: "a dangling link", files: "lost/a", approvers: "root", uncovered: "lost/a", problem: "lost/OWNERS: its symbolic link"},
		change{name: "its repair", files: "docs/lost", approvers: "root"},
	)
	check(t, checkout(map[string]string{"OWNERS": "approvers: [team]", "OWNERS_ALIASES": "-> teams", "teams": "["}),
		change{name: "broken linked aliases", files: "a", approvers: "any", uncovered: "a", problem: "OWNERS_ALIASES: line 1"},
		change{name: "their repair", files: "teams", approvers: "any"},
	)
}

func TestBreakage(t *testing.T) {
	type files = map[string]string
	for _, test := range []struct {
		name         string
		before, edit files
		want         string
	}{
		{"a valid edit beside an invalid file", linked, files{"OWNERS": "approvers: [ann]"}, ""},
		{"an invalid edit", linked, files{"docs/OWNERS": "aprovers: [ann]"}, "docs/OWNERS: line 1: unknown key"},
		{"an invalid target", linked, files{"docs/teams": "aliases: ["}, "OWNERS_ALIASES: line 1"},
		{"a deleted target", linked, files{"docs/keepers": ""}, "keys/OWNERS: its symbolic link"},
		{"deleted with its link", linked, files{"docs/keepers": "", "keys/OWNERS": ""}, ""},
		{"a new dangling link", linked, files{"new/OWNERS": "-> none"}, "new/OWNERS: its symbolic link"},
		{"an alias that is still in use", linked, files{"docs/teams": "aliases: {keepers: [kim]}"}, "web/OWNERS: line 1"},
		{"a repair that fails", linked, files{"docs/lost": "["}, "lost/OWNERS: line 1"},
		{"a repair that shows an older fault", files{"OWNERS": "approvers: [a.b]", "OWNERS_ALIASES": "["}, files{"OWNERS_ALIASES": "aliases:"}, ""},
		{"aliases that nothing reads", files{}, files{"OWNERS_ALIASES": "["}, ""},
		{"the first file to read them", files{"OWNERS_ALIASES": "["}, files{"OWNERS": "approvers: [ann]"}, "OWNERS_ALIASES: line 1"},
	} {
		after := maps.Clone(test.before)
		var changed []string
		for name, text := range test.edit {
			after[name], changed = text, append(changed, name)
		}
		before := checkout(test.before)
		if got := before.Breakage(checkout(after), changed); !before.EditedBy(changed) || !strings.HasPrefix(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%s: got %q", test.name, got)
		}
	}
	if checkout(linked).EditedBy([]string{"docs/guide.md", "keys/a"}) {
		t.Error("files beside a link and its target count as edits of it")
	}
}

func TestAnEmptyGroupHidesNothing(t *testing.T) {
	for _, empty := range []string{"", " []", " ~", " null", " {}", ` ""`, " # nobody", "\n-", "\n- ", "\n- # nobody yet", "\n-\n-", "\n  -", "\n- ~", "\n# - retired"} {
		for _, tree := range []*Tree{
			load(map[string]string{"OWNERS": "approvers: [root]", "a/OWNERS": "reviewers:" + empty + "\napprovers:\n- ann\nlabels:" + empty + "\noptions:\n  no_parent_owners: true\n"}),
			load(map[string]string{"OWNERS": "approvers:" + empty + "\nfilters:\n  '.*':\n    approvers: [ann]\n"}),
			load(map[string]string{
				"OWNERS":         "approvers: [nobody, team]",
				"OWNERS_ALIASES": "aliases:" + strings.ReplaceAll("\nnobody:"+empty+"\nteam:\n- ann", "\n", "\n  "),
			}),
		} {
			check(t, tree, change{name: empty, files: "a/b", approvers: "root", uncovered: "a/b", suggested: "ann"})
		}
	}
}
