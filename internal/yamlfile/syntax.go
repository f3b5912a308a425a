package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
)

const (
	maxDepth = 32
	// maxReread bounds the bytes that are parsed again for the sake of tight comments.
	maxReread = 256 << 10
	// tightComment is the library's word for such as [a]#b, which YAML forbids and Prow accepts.
	tightComment = "found a comment without preceding whitespace"
)

var errTooDeep = fmt.Errorf("values are nested more than %d deep; check the brackets and dashes", maxDepth)

// Directives concern only types and tags, and every value is text here. The library would refuse
// %YAML 1.2, and spend quadratic time on many a %TAG.
var directive = regexp.MustCompile(`(?m)^%(YAML|TAG)\s.*`)

// parse returns the syntax tree of the file's one document, or an empty one.
func (b *builder) parse(text string) *yaml.Node {
	text = directive.ReplaceAllString(text, "")
	bodies, err := documents(text)
	for reread := 0; reread < maxReread; reread += len(text) {
		e, ok := errors.AsType[*yaml.LoadError](err)
		if !ok || e.Message != tightComment {
			break
		}
		runes := []rune(text)
		text = string(slices.Insert(runes, min(e.Mark.Index, len(runes)), ' '))
		bodies, err = documents(text)
	}
	if err != nil {
		b.refuse(syntaxProblem(err, text))
	}
	if len(bodies) > 1 {
		b.problem(bodies[1].Line, `a second YAML document starts here; remove the "---" above it`)
	}
	if len(bodies) == 0 {
		return &yaml.Node{}
	}
	return bodies[0]
}

// documents returns the bodies of the first two documents that hold anything.
func documents(text string) (bodies []*yaml.Node, err error) {
	// A panic in the library over one repository's file must not stop the server.
	defer func() {
		if recover() != nil {
			err = errors.New("the parser gave up")
		}
	}()
	loader, err := yaml.NewLoader(strings.NewReader(text), yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthFunc(checkDepth))))
	for err == nil && len(bodies) < 2 {
		var document yaml.Node
		if err = loader.Load(&document); errors.Is(err, io.EOF) {
			return bodies, nil
		}
		for _, body := range document.Content {
			if body.ShortTag() != "!!null" || body.Value != "" {
				bodies = append(bodies, body)
			}
		}
	}
	return bodies, err
}

func checkDepth(depth int, _ *yaml.DepthContext) error {
	if depth > maxDepth {
		return errTooDeep
	}
	return nil
}

// syntaxProblem words an error of the library for the person who wrote the file.
func syntaxProblem(err error, text string) Problem {
	e, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return notYAML(0, err.Error(), checkQuotes)
	}
	lines := strings.Split(text, "\n")
	// For these the parser gives a later line, or none.
	for i, line := range lines {
		switch {
		case strings.HasPrefix(line, "```"):
			return notYAML(i+1, e.Message, "remove the Markdown fence around it")
		case strings.HasPrefix(line, "<<<<<<<"):
			return notYAML(i+1, e.Message, "resolve the merge conflict")
		case e.Stage == yaml.ReaderStage && strings.ContainsFunc(line, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }):
			return notYAML(i+1, e.Message, "remove the invisible character")
		}
	}
	at := e.Mark
	// What is left open is at fault, rather than the place where the parser gave up looking for its end.
	for _, open := range []string{"flow sequence", "flow mapping", "quoted scalar", "simple key", "an alias", "a tag"} {
		if strings.HasSuffix(e.ContextMsg, open) {
			at = e.ContextMark
		}
	}
	line := min(at.Line, len(lines))
	if line == 0 {
		return notYAML(0, e.Message, checkQuotes)
	}
	source := []rune(lines[line-1])
	word := string(source[min(max(at.Column-1, 0), len(source)):])
	if end := strings.IndexAny(word, " ,]}"); end >= 0 {
		word = word[:end]
	}
	switch {
	case e.Message == errTooDeep.Error():
		return Problem{line, errTooDeep.Error()}
	case strings.HasPrefix(strings.TrimLeft(lines[line-1], " "), "\t"):
		return notYAML(line, e.Message, "indent with spaces, not tabs")
	case strings.HasPrefix(word, "*") && (e.Stage == yaml.ComposerStage || e.Stage == yaml.ScannerStage):
		return strayAlias(line, word)
	case strings.HasPrefix(word, "!"):
		return strayTag(line, word)
	case strings.HasPrefix(word, "@"):
		return notYAML(line, e.Message, "leave out the @, or put quotes around the text")
	default:
		return notYAML(line, e.Message, checkQuotes)
	}
}

const checkQuotes = "check the indentation, and put quotes around text that holds : # * [ or {"

func notYAML(line int, cause, fix string) Problem {
	return Problem{line, fmt.Sprintf("this is not valid YAML (%s); %s", clip(cause, 120), fix)}
}

func strayAlias(line int, word string) Problem {
	return Problem{line, fmt.Sprintf("YAML reads %s as an alias, and no anchor has that name; put quotes around text that starts with *", Quote(word))}
}

func strayTag(line int, word string) Problem {
	return Problem{line, fmt.Sprintf("YAML reads %s as a tag; put quotes around text that starts with !", Quote(word))}
}
