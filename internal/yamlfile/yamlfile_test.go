package yamlfile

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

const largest = 256 << 10

func repeated(n int, line func(i int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(i))
	}
	return text.String()
}

func items(n int) string { return "[" + strings.Repeat("a,", n) + "a]" }

// costly are files within the size limit that would take a careless parser gigabytes.
var costly = map[string]string{
	"a long key":          strings.Repeat("k", 100_000) + ": " + items(60_000),
	"a long explicit key": "? |\n  " + strings.Repeat("k", 100_000) + "\n: " + items(60_000),
	"long keys in brackets": repeated(30, func(int) string { return "{" + strings.Repeat("k", 1000) + ":\n " }) +
		items(60_000) + strings.Repeat("}", 30),
	"long keys by indentation": repeated(100, func(i int) string { return strings.Repeat(" ", i) + strings.Repeat("k", 1000) + ":\n" }) +
		strings.Repeat(" ", 100) + items(60_000),
	"short keys, deeply": repeated(500, func(i int) string { return strings.Repeat(" ", i) + "key:\n" }) + strings.Repeat(" ", 500) + items(60_000),
	"keys under tags":    strings.Repeat("some-key: !!map\n", 1400) + "k: " + items(60_000),
	"lists under tags":   strings.Repeat("- !!seq\n", 30_000),
	"keys with no colon": "{" + strings.Repeat("a,", 60_000) + "a}",
	"explicit keys":      repeated(16_000, func(i int) string { return fmt.Sprintf("? a%d\n", i) }),
}

func allocated(text string) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	Parse([]byte(text), largest)
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

// A cost that grew with the square of the size would be hundreds of times the list's.
func TestNoShapeCostsMuchMoreThanAFlatList(t *testing.T) {
	flat := allocated("k: " + items(60_000))
	for name, text := range costly {
		if times := allocated(text) / flat; times > 8 {
			t.Errorf("%s takes %.1f times the memory", name, times)
		}
	}
}

func TestTooManyKeysOrLevelsAreRefused(t *testing.T) {
	for name, want := range map[string]string{
		"long keys by indentation": "line 33: values are nested more than 32 deep",
		"short keys, deeply":       "line 33: values are nested more than 32 deep",
		"keys with no colon":       "line 1: the file has more than 2000 keys",
		"explicit keys":            "line 2001: the file has more than 2000 keys",
	} {
		if _, problems := Parse([]byte(costly[name]), largest); len(problems) != 1 || !strings.HasPrefix(problems[0].Error(), want) {
			t.Errorf("%s: got %.200v", name, problems)
		}
	}
}

func TestTheLargestPlainFileIsRead(t *testing.T) {
	text := "aliases:\n" + repeated(660, func(team int) string {
		return fmt.Sprintf("  sig-some-long-name-of-an-area-%d-and-its-approvers:\n", team) +
			repeated(20, func(i int) string { return fmt.Sprintf("    - someone-%d\n", i) })
	})
	root, problems := Parse([]byte(text), largest)
	if len(problems) > 0 || len(text) < largest*9/10 || len(root.Fields[0].Value.Fields) != 660 {
		t.Errorf("a file of %d bytes has the problems %v", len(text), problems)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a: &x {b: [c, d]}\ne:\n  <<: *x\n  ? f\n  : |\n    g\n")
	f.Add("\xff\xfea\x00:\x00")
	f.Add("%YAML 1.2\n---\n- !!str a\n---\nb")
	f.Fuzz(func(t *testing.T, text string) {
		root, problems := Parse([]byte(text), largest)
		if root == nil || root.weight > 20*len(text)+2*maxAliased {
			t.Errorf("the tree is %+v", root)
		}
		for _, p := range problems {
			if p.Message == "" || strings.Contains(p.Message, "\n") {
				t.Errorf("a problem reads %q", p)
			}
		}
	})
}
