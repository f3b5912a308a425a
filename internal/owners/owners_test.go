package owners

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/submit-queue/submit-queue/internal/repofile"
	"github.com/submit-queue/submit-queue/queue"
)

func load(files map[string]string) *Tree {
	data := map[string]repofile.File{}
	for name, text := range files {
		data[name] = repofile.File{Content: []byte(text)}
	}
	return Load(data)
}

func approving(logins []queue.Login) (approvers []Approver) {
	for _, login := range logins {
		approvers = append(approvers, Approver{Login: login})
	}
	return approvers
}

// A change lists its files and people with spaces between them.
type change struct {
	name, files, approvers string
	author                 queue.Login
	uncovered, suggested   string
	problem                string
}

func check(t *testing.T, tree *Tree, changes ...change) {
	t.Helper()
	for _, c := range changes {
		var approvers []queue.Login
		for name := range strings.FieldsSeq(c.approvers) {
			approvers = append(approvers, queue.Login(name))
		}
		got := tree.Cover(strings.Fields(c.files), approving(approvers), c.author)
		problems := strings.Join(got.Problems, "\n")
		if strings.Join(got.Uncovered, " ") != c.uncovered || fmt.Sprint(got.Suggested) != "["+c.suggested+"]" ||
			!strings.Contains(problems, c.problem) || (problems == "") != (c.problem == "") {
			t.Errorf("%s: got %+v\nwant %+v", c.name, got, c)
		}
	}
}

// The files have the shapes that Kubernetes' own have.
var project = map[string]string{
	"OWNERS": `# Who approves what.

filters:
  ".*":
    reviewers:
      - rita
    approvers:
      - root      # for now
    emeritus_approvers:
      - retired
  # The build
  "go\\.(mod|sum)$":
    approvers:
    - deps
    required_reviewers:
      - acme/deps
    labels:
      - area/dependency
`,
	"OWNERS_ALIASES": `aliases:
  API-Team:
    - Ann # lead
    - juniors
  # emeritus:
  # - retired
  juniors: [bo, api-team]
  nobody:
  solo: [solo]
`,
	"api/OWNERS":       "options:\n  no_parent_owners: true\napprovers:\n- api-team\nreviewers:\nlabels:\n- sig/api\n",
	"web/OWNERS":       "\uFEFFapprovers: '@wes'\r\nfilters:\r\n  '^css/': {approvers: [stylist, 007]}\r\n",
	"web/admin/OWNERS": "approvers: [solo, acme/team]",
	"docs/OWNERS":      "options: {no_parent_owners: true}\napprovers: nobody\nfilters: {'\\.md$': {approvers: dot}}",
	"empty/OWNERS":     "# nothing yet\n",
}

func TestCover(t *testing.T) {
	check(t, load(project),
		change{name: "the nearest owner is suggested", files: "web/a.js", uncovered: "web/a.js", suggested: "wes"},
		change{name: "one person rather than two", files: "web/a.js docs/a.txt", uncovered: "docs/a.txt web/a.js", suggested: "root"},
		change{name: "owners above count", files: "web/admin/a.js empty/a", approvers: "ROOT"},
		change{name: "owners below do not", files: "web/a.js", approvers: "solo", uncovered: "web/a.js", suggested: "wes"},
		change{name: "nor reviewers and emeriti", files: "a", approvers: "rita retired", uncovered: "a", suggested: "root"},
		change{name: "a folder is not a prefix", files: "website/a", approvers: "wes", uncovered: "website/a", suggested: "root"},
		change{name: "no_parent_owners", files: "api/a.go", approvers: "root", uncovered: "api/a.go", suggested: "Ann"},
		change{name: "no_parent_owners that leaves nobody", files: "docs/a.txt", approvers: "any", uncovered: "docs/a.txt", suggested: "root"},
		change{name: "aliases nest", files: "api/a.go", approvers: "bo"},
		change{name: "an alias is not a login", files: "api/a.go", approvers: "juniors", uncovered: "api/a.go", suggested: "Ann"},
		change{name: "unless it lists itself", files: "web/admin/a", approvers: "solo"},
		change{name: "filters beside approvers", files: "web/css/a.css", approvers: "007"},
		change{name: "a filter covers no nested file that it misses", files: "go.mod web/a.js", approvers: "deps", uncovered: "web/a.js", suggested: "wes"},
		change{name: "the author's own files", files: "web/a.js api/a.go", author: "Wes", uncovered: "api/a.go", suggested: "Ann"},
	)
}

func TestFilesWithoutOwnersNeedAnExplicitApprover(t *testing.T) {
	for _, tree := range []*Tree{nil, load(nil), load(map[string]string{"api/OWNERS": "approvers: ann"})} {
		check(t, tree,
			change{name: "implicit", files: "a", author: "ann", uncovered: "a"},
			change{name: "explicit", files: "a", approvers: "bo"},
		)
	}
	if !load(map[string]string{"OWNERS_ALIASES": "[", "CODEOWNERS": "* @ann"}).Empty() || load(project).Empty() {
		t.Error("only OWNERS files make a tree")
	}
	for name, want := range map[string]bool{"OWNERS": true, "a/OWNERS": true, "OWNERS_ALIASES": true, "a/OWNERS_ALIASES": false, "CODEOWNERS": false} {
		if IsOwnersFile(name) != want {
			t.Errorf("IsOwnersFile(%q) = %v", name, !want)
		}
	}
}

func TestAnUnreadableFileFailsClosedButCanBeRepaired(t *testing.T) {
	bomb := "a0: &a0 [x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, problem := range map[string]string{
		"approvers: [ann":                                     "api/OWNERS: line 1: this is not valid YAML",
		"# hi\naprovers: [ann]":                               `line 2: unknown key "aprovers"; did you mean "approvers"?`,
		"no_parent_owners: true":                              `put it under "options"`,
		"options: {no_parent_owners: sure}":                   "true or false",
		"options: {no_parent_owner: true}":                    `did you mean "no_parent_owners"?`,
		"approvers: ann\napprovers: bo":                       "already set on line 1",
		"approvers: ann, bo":                                  "neither a login nor an alias",
		"approvers: [{name: ann}]":                            "where a login belongs",
		"filters: {'*.go': {approvers: ann}}":                 "not a regular expression",
		"filters: {approvers: ann}":                           "has no effect here",
		"ann@example.com":                                     "where a map of keys belongs",
		strings.Repeat("a:\n", 2001):                          "more than 2000 keys",
		bomb:                                                  "aliases expand",
		strings.Repeat("#", MaxFileSize+1):                    "limit of 256 KiB",
		"filters: {'" + strings.Repeat(".{999}", 30) + "': }": "too large",
	} {
		check(t, load(map[string]string{"OWNERS": "approvers: root", "api/OWNERS": text, "api/v1/OWNERS": "approvers: ann"}),
			change{name: "beneath", files: "a api/a api/v1/a", approvers: "root ann", uncovered: "api/a api/v1/a", problem: problem},
			change{name: "repair by anyone", files: "api/OWNERS", approvers: "ann", uncovered: "api/OWNERS", suggested: "root"},
			change{name: "repair from above", files: "api/OWNERS api/a", approvers: "root"},
		)
	}
	check(t, load(map[string]string{"OWNERS": "["}),
		change{name: "beneath the root", files: "a", approvers: "any", uncovered: "a", problem: "OWNERS: line 1"},
		change{name: "repair of the root", files: "OWNERS", approvers: "any"},
		change{name: "never implicitly", files: "OWNERS", author: "any", uncovered: "OWNERS"},
	)
	check(t, load(map[string]string{"OWNERS": "approvers: team", "OWNERS_ALIASES": "team: [ann]"}),
		change{name: "broken aliases", files: "a", approvers: "ann team", uncovered: "a", problem: `OWNERS_ALIASES: line 1: there is no "aliases" key`},
		change{name: "their repair", files: "OWNERS_ALIASES", approvers: "any"},
	)
}

func TestSuggestionsAreAsFewAsBruteForceFinds(t *testing.T) {
	const people = 9
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		files := map[string]string{}
		var changed []string
		var sets []uint
		for dir := range 12 {
			a, b, c := random.IntN(people), random.IntN(people), random.IntN(people)
			files[fmt.Sprintf("%d/OWNERS", dir)] = fmt.Sprintf("approvers: [p%d, p%d, p%d]", a, b, c)
			changed, sets = append(changed, fmt.Sprintf("%d/a", dir)), append(sets, 1<<a|1<<b|1<<c)
		}
		least := people
		for group := range uint(1 << people) {
			if !slices.ContainsFunc(sets, func(set uint) bool { return set&group == 0 }) {
				least = min(least, bits.OnesCount(group))
			}
		}
		tree := load(files)
		suggested := tree.Cover(changed, nil, "").Suggested
		if len(suggested) != least || tree.Cover(changed, approving(suggested), "").Uncovered != nil {
			t.Fatalf("suggested %v where %d would do, for %v", suggested, least, files)
		}
		if again := load(files).Cover(changed, nil, "").Suggested; !slices.Equal(again, suggested) {
			t.Fatalf("suggested %v, then %v", suggested, again)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, text := range project {
		f.Add(text, project[aliasesPath])
	}
	f.Fuzz(func(t *testing.T, text, aliases string) {
		tree := load(map[string]string{"OWNERS": "approvers: root", "a/OWNERS": text, aliasesPath: aliases})
		changed := []string{"a/b.go", "a/css/c.md"}
		got := tree.Cover(changed, nil, "")
		if !slices.Equal(got.Uncovered, changed) {
			t.Fatalf("covered without any approval: %+v", got)
		}
		if left := tree.Cover(changed, approving(got.Suggested), ""); got.Problems == nil && got.Suggested != nil && left.Uncovered != nil {
			t.Fatalf("%v leave %v uncovered", got.Suggested, left.Uncovered)
		}
	})
}

// BenchmarkLoad reads files of the greatest size that are built to be slow.
func BenchmarkLoad(b *testing.B) {
	for name, line := range map[string]string{"list": "- a%d\n", "keys": "a%d: b\n", "nulls": "a%d:\n", "documents": "---\n%d\n", "anchors": "&a%d ", "tags": "!!a%d ", "colons": "%d: "} {
		var text strings.Builder
		for i := 0; text.Len() < MaxFileSize-20; i++ {
			fmt.Fprintf(&text, line, i)
		}
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				load(map[string]string{"OWNERS": text.String()})
			}
		})
	}
}
