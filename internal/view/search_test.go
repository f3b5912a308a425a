package view

import (
	"slices"
	"testing"

	"github.com/submit-queue/submit-queue/queue"
)

func TestASearchSelectsByNumberTitleAndAuthor(t *testing.T) {
	entries := []Entry{
		{Number: 1, Title: "Fix the parser", Author: "Ann"},
		{Number: 12, Title: "Bump Éclair to 3.0", Author: "dependabot[bot]"},
		{Number: 120, Title: "Revert #7, and fix 100% of it", Author: "anna"},
	}
	for search, want := range map[Search][]queue.Number{
		{Text: " "}:                  {1, 12, 120},
		{Text: "12"}:                 {12},
		{Text: " #1 "}:               {1},
		{Text: "#7"}:                 {120},
		{Text: "FIX"}:                {1, 120},
		{Text: "parser fix"}:         {1},
		{Text: "éclair"}:             {12},
		{Text: "%"}:                  {120},
		{Text: "[bot]"}:              {12},
		{Text: "ann"}:                {1, 120},
		{Text: "@ann"}:               {1},
		{Author: "ann"}:              {1},
		{Text: "bump", Author: "an"}: nil,
	} {
		var got []queue.Number
		shown, _ := search.cut(slices.Clone(entries), Page{Number: 1, Size: 10})
		for _, e := range shown {
			got = append(got, e.Number)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%+v selects %v, want %v", search, got, want)
		}
	}
}
