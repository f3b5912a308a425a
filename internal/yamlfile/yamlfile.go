// Package yamlfile reads the YAML that people keep in repositories into a plain tree with line
// numbers, at a bounded cost whatever the input.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Problem is one thing wrong with a file.
type Problem struct {
	Line    int    // zero when it concerns the whole file
	Message string // the cause and the fix
}

// Error gives the line, the cause and the fix.
func (p Problem) Error() string {
	if p.Line == 0 {
		return p.Message
	}
	return fmt.Sprintf("line %d: %s", p.Line, p.Message)
}

// Parse reads a file of at most maxBytes. It returns whatever it could read, Null at the least,
// together with every problem that it met.
func Parse(data []byte, maxBytes int) (*Node, []Problem) {
	text, problem := decode(data, maxBytes)
	if problem != nil {
		return &Node{}, []Problem{*problem}
	}
	b := builder{anchors: map[string]*Node{}}
	root := b.build(b.parse(text))
	if b.tooBig {
		root = &Node{}
	}
	return root, b.problems
}

// decode returns the file as UTF-8 with LF line ends, which is all that the library reads well.
func decode(data []byte, maxBytes int) (string, *Problem) {
	if len(data) > maxBytes {
		return "", &Problem{Message: fmt.Sprintf("the file is larger than the limit of %d KiB; shorten it", maxBytes>>10)}
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return "", &Problem{Message: "the file is not UTF-8 text; save it as UTF-8"}
	}
	// Text pasted from a web page brings no-break spaces, which would become part of a key.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ").Replace(string(data))
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) {
			return "", &Problem{i + 1, "this line is not UTF-8 text; save the file as UTF-8"}
		}
	}
	return text, nil
}

// parse returns the syntax tree of the file's one document, or nil.
func (b *builder) parse(text string) ast.Node {
	// A panic in the library over one repository's file must not stop the server.
	defer func() {
		if recover() != nil {
			b.problem(0, "the file is not valid YAML; check its indentation, brackets and quotes")
		}
	}()
	tokens := b.firstDocument(lexer.Tokenize(text + "\n")) // without it, a final tag is dropped
	if problem := checkShape(tokens); problem != nil {
		b.problems = append(b.problems, *problem)
		return nil
	}
	// The builder reports duplicate keys, along with everything else that is wrong.
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		b.problems = append(b.problems, *syntaxProblem(err, strings.Split(text, "\n")))
		return nil
	}
	if len(file.Docs) == 0 {
		return nil
	}
	return file.Docs[0].Body
}

// firstDocument returns the tokens of the first document that holds anything, and reports a
// second. The library would silently drop all that follows an empty one.
func (b *builder) firstDocument(all token.Tokens) token.Tokens {
	var tokens token.Tokens
	ended, directiveLine := false, -1
	for _, t := range all {
		switch {
		case t.Type == token.DirectiveType:
			directiveLine = t.Position.Line
		case t.Type == token.CommentType, t.Position.Line == directiveLine:
		case t.Type == token.DocumentHeaderType, t.Type == token.DocumentEndType:
			ended = len(tokens) > 0
		case ended:
			b.problem(t.Position.Line, `a second YAML document starts here; remove the "---" above it`)
			return tokens
		default:
			tokens = append(tokens, t)
		}
	}
	return tokens
}

func syntaxProblem(err error, lines []string) *Problem {
	var cause string
	var line int
	if e, ok := errors.AsType[yaml.Error](err); ok && e.GetToken() != nil {
		cause, line = e.GetMessage(), e.GetToken().Position.Line
	} else {
		cause = err.Error() // for the others it quotes the source, in quadratic time
	}
	fix := "check the indentation, and put quotes around text that holds : # * [ or {"
	if line > 0 && line <= len(lines) {
		switch text := strings.TrimLeft(lines[line-1], " "); {
		case strings.HasPrefix(text, "\t"):
			fix = "indent with spaces, not tabs"
		case strings.HasPrefix(text, "```"):
			fix = "remove the Markdown fence around it"
		case strings.HasPrefix(text, "<<<<<<<"):
			fix = "resolve the merge conflict"
		}
	}
	return &Problem{line, fmt.Sprintf("this is not valid YAML (%s); %s", clip(cause, 120), fix)}
}

// Quote puts a file's own text into a message: in quotes, on one line and not too long.
func Quote(text string) string { return fmt.Sprintf("%q", clip(text, 60)) }

func clip(text string, runes int) string {
	if utf8.RuneCountInString(text) <= runes {
		return text
	}
	return string([]rune(text)[:runes]) + "…"
}
