package command

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/submit-queue/submit-queue/queue"
)

func TestParseReadsEachSpelling(t *testing.T) {
	for line, want := range map[string]Command{
		"/LGTM":                          {Name: NameLGTM},
		"/approve no-issue":              {Name: NameApprove},
		"/lgtm  Cancel":                  {Name: NameLGTM, Cancel: true},
		"/approve cancel, wrong window":  {Name: NameApprove, Cancel: true},
		"/remove-lgtm":                   {Name: NameLGTM, Cancel: true},
		"/merge":                         {Name: NameQueue},
		"/hold":                          {Name: NameHold},
		"/hold for `v2`  to ship":        {Name: NameHold, Reason: "for `v2` to ship"},
		"/hold cancel the launch first":  {Name: NameHold, Reason: "cancel the launch first"},
		"/hold\u00a0cancel":              {Name: NameHold, Cancel: true},
		"/unhold":                        {Name: NameHold, Cancel: true},
		"/priority Critical":             {Name: NamePriority, Priority: queue.PriorityCritical},
		"/priority low":                  {Name: NamePriority, Priority: queue.PriorityLow},
		"/freeze 1h30m deploy":           {Name: NameFreeze, Duration: 90 * time.Minute, Reason: "deploy"},
		"/freeze for 2 days: offsite":    {Name: NameFreeze, Duration: 48 * time.Hour, Reason: "offsite"},
		"/freeze 1.30 release":           {Name: NameFreeze, Reason: "1.30 release"},
		"/freeze 3 databases are down":   {Name: NameFreeze, Reason: "3 databases are down"},
		"/unfreeze":                      {Name: NameFreeze, Cancel: true},
		"/assign":                        {Name: NameAssign},
		"/unassign @ann, bo @Ann":        {Name: NameAssign, Cancel: true, Args: []string{"ann", "bo"}},
		"/cc @acme/api":                  {Name: NameCC, Args: []string{"acme/api"}},
		"/cherrypick `Rel/1.2` v2 v2":    {Name: NameCherryPick, Args: []string{"Rel/1.2", "v2"}},
		"/cherry-pick cancel":            {Name: NameCherryPick, Cancel: true},
		"/cherry-pick v2 cancel":         {Name: NameCherryPick, Cancel: true, Args: []string{"v2"}},
		"/milestone `v1.2  beta`":        {Name: NameMilestone, Args: []string{"v1.2 beta"}},
		"/milestone Clear":               {Name: NameMilestone, Cancel: true},
		`/override a/b "c (d, e)" “f g”`: {Name: NameOverride, Args: []string{"a/b", "c (d, e)", "f g"}},
		"/override cancel lint":          {Name: NameOverride, Cancel: true},
		"/override-cancel":               {Name: NameOverride, Cancel: true},
		"/revert broke login":            {Name: NameRevert, Reason: "broke login"},
	} {
		want.Line = line
		if diff := cmp.Diff([]Command{want}, Parse(line)); diff != "" {
			t.Errorf("%s: %s", line, diff)
		}
	}
}

func TestBadArgumentsGetTheCauseAndTheFix(t *testing.T) {
	for line, want := range map[string]string{
		"/merge after the release":     "`/merge` took no effect because other text follows it. Write `/queue` on a line of its own.",
		"/lgtm but fix the typo":       "other text follows it",
		"/milestone":                   "Write `/milestone TITLE`",
		"/override":                    "names no check",
		"/lgtm!":                       "punctuation follows it",
		"/unhold once CI is green":     "Write `/hold cancel`",
		"/priority":                    "Write `/priority low|normal|high|critical`",
		"/priority hihg":               "not one of the priorities",
		"/freeze 2h":                   "no reason",
		"/freeze 0h deploy":            "between one second and one year",
		"/freeze 99999999999999w long": "between one second and one year",
		"/assign acme/api":             "a team cannot be assigned",
		"/cc <b>":                      "not a GitHub login",
		"/cherry-pick":                 "names no branch",
		"/cherry-pick --force":         "not a branch's name",
		"/cherry-pick a..b":            "not a branch's name",
		"/cc a b c d e f g h i j k l m n o p q r s t u": "more than 20 people",
	} {
		if got := Parse(line); len(got) != 1 || got[0].Name == "" || !strings.Contains(got[0].Problem, want) {
			t.Errorf("%s: got %+v, want a problem with %q", line, got, want)
		}
	}
}

func TestOnlyTheCommentersOwnWordsCount(t *testing.T) {
	// In each, /hold is spoken and /lgtm is not.
	for _, text := range []string{
		"Thanks!\r\n  /hold  \r\nThen /lgtm",
		"\uFEFF/hold\u200B",
		"```\n/lgtm\n```\n/hold",
		"~~~ sh\n/lgtm\n```\n/lgtm\n~~~\n/hold",
		"/hold\n```\n/lgtm",
		"- a\n  ```\n  /lgtm\n  ```\n/hold",
		"/hold\n\n    /lgtm",
		"/hold\n\n\t/lgtm",
		"`/lgtm`\n/hold",
		"Type `\n/lgtm\n` to agree\n/hold",
		"A stray ` mark\n/hold",
		"> /lgtm\n\n/hold",
		"> quoted\n/lgtm\n\n/hold",
		"- an item\n/hold",
		"<!--\n/lgtm\n\n```\n    > /lgtm -->\n/hold",
		"Text <!--\n/lgtm\n-->\n/hold <!-- why -->",
		"/hold\n<!--\n/lgtm",
		"`<!--` opens one\n/hold",
		"<pre>\n\n/lgtm\n</pre>\n/hold",
		"<blockquote><blockquote>a</blockquote>\n\n/lgtm\n\n</blockquote>\n\n/hold",
		"<details>\n```\n/lgtm\n```\n</details>\n\n/hold",
		"<img src=\"shot.png\">\n/hold",
		"/hold\n\n-----Original Message-----\n/lgtm",
		"/hold\n---",
		"/kind bug\n/priority important-soon\n/status in-review\n/lgtm-ish\n/lgtm.sh\n/lgtm/x\n\\/lgtm\n/hold",
		strings.Repeat(">", 100) + " a\n/lgtm\n\n/hold",
	} {
		if diff := cmp.Diff([]Command{{Name: NameHold, Line: "/hold"}}, Parse(text)); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}

func TestCommandsKeepTheirOrder(t *testing.T) {
	want := []Command{{Name: NameHold}, {Name: NameLGTM}, {Name: NameHold, Cancel: true}}
	if diff := cmp.Diff(want, Parse("/hold\n/lgtm\n/unhold"), cmpopts.IgnoreFields(Command{}, "Line")); diff != "" {
		t.Error(diff)
	}
}

func TestACommentOverALimitIsRefusedWhole(t *testing.T) {
	if got := Parse(strings.Repeat("/retry\n", MaxCommands)); len(got) != MaxCommands {
		t.Errorf("at the limit, got %d commands", len(got))
	}
	for text, want := range map[string]string{
		strings.Repeat("/retry\n", MaxCommands+1):    "more than 50 commands",
		"/lgtm\n" + strings.Repeat("x", MaxTextSize): "over 256 KiB",
	} {
		if got := Parse(text); len(got) != 1 || got[0].Name != "" || !strings.Contains(got[0].Problem, want) {
			t.Errorf("got %d commands, want one refusal with %q", len(got), want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("/lgtm\r\n> /hold\n\n```\n/try\n```\n/freeze 1h30m x\n<!-- a -->/cc @a\n<pre>\n/cherry-pick a b")
	f.Fuzz(func(t *testing.T, text string) {
		for _, c := range Parse(text) {
			if c.Name == "" && c.Problem != "" {
				continue
			}
			if !strings.HasPrefix(c.Line, "/") || strings.ContainsAny(c.Line, "\r\n\x00") || !utf8.ValidString(c.Line) || c.Duration < 0 {
				t.Errorf("malformed: %+v", c)
			}
		}
		quoted := "> " + strings.NewReplacer("\n", "\n> ", "\r", "\n> ").Replace(text)
		if got := Parse(quoted); len(got) > 0 && got[0].Name != "" {
			t.Errorf("read from a quote: %+v", got)
		}
	})
}

// BenchmarkParse reads comments of GitHub's greatest length that are built to be slow.
func BenchmarkParse(b *testing.B) {
	var ticks, stairs strings.Builder
	for n := range 360 {
		ticks.WriteString(strings.Repeat("`", n) + " ")
		stairs.WriteString(strings.Repeat("  ", n) + "- a\n")
	}
	for name, unit := range map[string]string{
		"prose": "Some ordinary words.\n", "quotes": ">", "lists": "- ", "tags": "<code ", "spans": "`a`\n",
		"links": "[a]: b\n", "brackets": "[\n", "ticks": ticks.String(), "stairs": stairs.String(), "blanks": stairs.String()[:30000] + strings.Repeat("\n", 35000),
	} {
		text := "/lgtm\n\n" + strings.Repeat(unit, 1<<16/len(unit)+1)[:1<<16]
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Parse(text)
			}
		})
	}
}
