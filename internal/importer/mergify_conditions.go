package importer

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/submit-queue/submit-queue/internal/yamlfile"
)

// maxConditions bounds one list of conditions.
const maxConditions = 500

// allOf translates a list of Mergify's conditions into the ways to meet them. What it cannot
// translate is a loss of the way, and is reported only if the way is chosen.
func allOf(conditions *value) []way {
	if len(conditions.items()) > maxConditions {
		return []way{gap(conditions, "the list is too long")}
	}
	ways := []way{{}}
	for _, item := range conditions.items() {
		ways = cross(ways, condition(item))
	}
	return ways
}

func gap(v *value, why string) way {
	v.skip()
	return way{losses: []Loss{v.loss(why, true)}}
}

func condition(v *value) []way {
	switch {
	case v.is(yamlfile.Null): // YAML reads - #approved-reviews-by>=1 as a comment
		return []way{gap(v, "this condition is empty; put quotes around one that starts with #")}
	case v.is(yamlfile.Scalar):
		return []way{comparison(v, false)}
	case v.has("and"):
		return allOf(v.get("and"))
	case v.has("or"):
		return anyOf(v.get("or"))
	case v.get("not").is(yamlfile.Scalar):
		return []way{comparison(v.get("not"), true)}
	default:
		return []way{gap(v, whyNoGate)}
	}
}

// anyOf unites alternatives that each name a label or an author, and keeps apart those that depend
// on the branch. Of any others it keeps one, which is stricter.
func anyOf(alternatives *value) []way {
	items := alternatives.items()
	if len(items) == 0 || len(items) > maxConditions {
		return []way{gap(alternatives, whyNoGate)}
	}
	var ways []way
	var labels, authors []string
	onlyLabels, onlyAuthors, byBranch := true, true, false
	for _, item := range items {
		for _, w := range condition(item) {
			single := item.is(yamlfile.Scalar)
			onlyLabels, onlyAuthors = onlyLabels && single && w.labels != nil, onlyAuthors && single && w.authors != nil
			byBranch = byBranch || w.only != nil || w.except != nil
			if onlyLabels {
				labels = append(labels, w.labels[0].anyOf...)
			}
			ways, authors = append(ways, w), append(authors, w.authors...)
		}
	}
	switch {
	case byBranch || len(ways) < 2:
		return ways
	case onlyLabels:
		return []way{{labels: []labelNeed{{anyOf: labels, from: alternatives}}}}
	case onlyAuthors:
		return []way{{authors: authors}}
	default:
		why := alternatives.loss("the rules offer no such choice, so they ask for one of these", false)
		return []way{slices.MinFunc(ways, leastOdd).and(way{losses: []Loss{why}})}
	}
}

var conditionSyntax = regexp.MustCompile(`^\s*([-¬]?)\s*(#?[a-z][a-z_-]*)\s*(?:(!=|≠|~=|\*=|>=|≥|<=|≤|==|=|:|<|>)\s*(.*?))?\s*$`)

// comparison translates one condition, such as "-label=wip".
func comparison(v *value, negated bool) way {
	match := conditionSyntax.FindStringSubmatch(v.text())
	if match == nil {
		return gap(v, "import does not understand this condition")
	}
	attribute, operator, operand := match[2], match[3], unquoted(match[4])
	negated = negated != (match[1] != "")
	switch operator {
	case "!=", "≠":
		operator, negated = "=", !negated
	case ":", "==":
		operator = "="
	}
	names := func(star string) []string { return operandPatterns(operator, operand, star) }
	n, err := strconv.Atoi(operand)
	counted := err == nil && !negated

	switch attribute {
	case "merged", "closed", "draft", "conflict":
		if negated && operator == "" {
			return way{}
		}
	case "#changes-requested-reviews-by":
		if counted && operator == "=" && n == 0 {
			return way{}
		}
	case "#approved-reviews-by":
		if counted && (operator == ">=" || operator == "≥" || operator == ">") {
			return way{reviews: max(n+count(operator == ">"), 0)}
		}
		if counted && operator == "=" && n > 0 {
			return way{reviews: n}
		}
	case "approved-reviews-by":
		if !negated {
			return way{reviews: 1}.and(gap(v, "any writer's review counts; name the reviewers in OWNERS or CODEOWNERS"))
		}
	case "base":
		if branches := names("**"); branches != nil && negated {
			return way{except: branches}
		} else if branches != nil {
			return way{only: branches}
		}
		return gap(v, "no pattern for branches matches just what this does; list them in branches")
	case "label":
		labels := names("*")
		if labels != nil && negated {
			return way{blocking: labels}
		}
		for i := range labels { // one label that fits the pattern is enough
			labels[i] = strings.ReplaceAll(labels[i], "*", "")
		}
		if labels != nil {
			return way{labels: []labelNeed{{anyOf: labels, from: v}}}
		}
	case "author":
		if !negated {
			if operator != "=" {
				operand = "" // some authors, and no telling who
			}
			return way{authors: []string{operand}}
		}
	case "check-success", "status-success", "check-success-or-neutral":
		// One match was enough there. Here all must pass.
		if checks := names("*"); checks != nil && !negated && !strings.HasPrefix(operand, "@") {
			return way{ownChecks: checks}
		}
	}
	return gap(v, whyNoGate)
}

func unquoted(operand string) string {
	if len(operand) > 1 && strings.ContainsAny(operand[:1], `"'`) && operand[0] == operand[len(operand)-1] {
		return operand[1 : len(operand)-1]
	}
	return operand
}

// operandPatterns returns the names or patterns that a comparison matches, or nil if it cannot say.
func operandPatterns(operator, operand, star string) []string {
	switch {
	case operand == "" || strings.Contains(operand, "{{"):
		return nil
	case operator == "~=":
		return wildcards(operand, star)
	case operator == "=" && !strings.Contains(operand, "*"):
		return []string{operand}
	case operator == "*=" && !strings.ContainsAny(operand, "?[{"):
		return []string{stars.ReplaceAllString(operand, star)}
	default:
		return nil
	}
}
