package config

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

// checkInputs reads the map from checks to the files that they read. An override replaces all of it.
func checkInputs(v value) func(*Rules) {
	inputs := map[string][]string{}
	fields := v.fields("api: [api/**]")
	if len(fields) > maxItems {
		v.problem("%s has %d checks, and the limit is %d; shorten it", v.name, len(fields), maxItems)
		fields = nil
	}
	for _, field := range fields {
		check, paths := strings.TrimSpace(field.name), field.under(v.name+".")
		switch {
		case check == "" || strings.ContainsFunc(check, unicode.IsControl):
			field.problem("%s is not a check's name; write one line of text", yamlfile.Quote(field.name))
		case containsFold(slices.Collect(maps.Keys(inputs)), check):
			field.problem("%s has %s twice, since letter case does not count; join the two lists", v.name, yamlfile.Quote(check))
		}
		paths.nonEmpty("hardly any change would run that check")
		inputs[check] = readPaths(paths)
	}
	return func(r *Rules) {
		r.Checks.Inputs = make(map[string][]string, len(inputs))
		for check, paths := range inputs {
			r.Checks.Inputs[check] = slices.Clone(paths)
		}
	}
}
