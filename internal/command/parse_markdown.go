package command

import (
	"bytes"
	"iter"
	"regexp"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/submit-queue/submit-queue/internal/markdown"
)

// hiders knows only the syntax that can hide a command. Links and emphasis cannot, and cost
// the most to parse.
var hiders = parser.NewParser(
	parser.WithBlockParsers(parser.DefaultBlockParsers()...),
	parser.WithInlineParsers(util.Prioritized(parser.NewCodeSpanParser(), 100)),
)

var (
	// htmlHider matches an HTML comment, or a tag that starts or ends code or a quote.
	htmlHider = regexp.MustCompile(`(?is)(<!--.*?(?:-->|\z))|<(/?)(?:pre|code|blockquote|samp|kbd|tt)(?:\s[^<>]*)?>`)
	// quotedMail matches where a mail client starts quoting without putting > before each line.
	quotedMail = regexp.MustCompile(`(?im)^(?:-{2,} ?(?:original|forwarded) message ?-{2,}|_{10,}\n+from: )`)
	blankLines = regexp.MustCompile(`\n(?:[ \t]*\n){2,}`)
)

// spokenLines yields the lines of a comment that start with a slash and that are the commenter's
// own words, without HTML comments or surrounding space.
func spokenLines(comment string) iter.Seq[string] {
	return func(yield func(string) bool) {
		source := normalize(comment)
		if !bytes.Contains(source, []byte("/")) {
			return
		}
		// Both copies keep the source's offsets. A command must start in spoken; its arguments
		// come from source, since they may be in backticks.
		spoken := bytes.Clone(source)
		hideMarkdown(source, spoken)
		hideHTML(source, spoken)
		if at := quotedMail.FindIndex(spoken); at != nil {
			fill(spoken[at[0]:], hidden)
		}
		offset := 0
		for line := range bytes.Lines(spoken) {
			if bytes.HasPrefix(bytes.TrimSpace(line), []byte("/")) &&
				!yield(string(bytes.TrimSpace(source[offset:offset+len(line)]))) {
				return
			}
			offset += len(line)
		}
	}
}

// normalize returns valid UTF-8 with LF line ends, and without the invisible characters that
// come along when text is pasted.
func normalize(comment string) []byte {
	comment = strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return '\n'
		case r == '\uFEFF', r == '\u200B', unicode.IsControl(r) && r != '\n' && r != '\t':
			return -1
		default:
			return r
		}
	}, strings.ReplaceAll(comment, "\r\n", "\n"))
	// The parser takes quadratic time over deep nesting, and over blank lines within it. One blank
	// line means what many do, and a plain quote hides no less than a nested one.
	comment = blankLines.ReplaceAllString(comment, "\n\n")
	return markdown.DeepNesting.ReplaceAll([]byte(comment), []byte("> …"))
}

// hidden overwrites text in which no command may start.
const hidden = '#'

func fill(text []byte, with byte) {
	for i, b := range text {
		if b != '\n' {
			text[i] = with
		}
	}
}

// hideMarkdown overwrites code and quotes in spoken.
func hideMarkdown(source, spoken []byte) {
	var hide func(n ast.Node, inside bool)
	hide = func(n ast.Node, inside bool) {
		switch n.Kind() {
		case ast.KindBlockquote, ast.KindCodeBlock, ast.KindFencedCodeBlock, ast.KindCodeSpan:
			inside = true
		case ast.KindHTMLBlock:
			// A fence directly under <details> is not parsed as code, but was meant as code.
			block := bytes.TrimSpace(n.Lines().Value(source))
			inside = inside || !bytes.HasPrefix(block, []byte("<!--")) &&
				(bytes.Contains(block, []byte("```")) || bytes.Contains(block, []byte("~~~")))
		}
		if t, ok := n.(*ast.Text); ok && inside {
			fill(spoken[t.Segment.Start:t.Segment.Stop], hidden)
		}
		if inside && n.Type() == ast.TypeBlock {
			for i := range n.Lines().Len() {
				line := n.Lines().At(i)
				fill(spoken[line.Start:line.Stop], hidden)
			}
		}
		for child := n.FirstChild(); child != nil; child = child.NextSibling() {
			hide(child, inside)
		}
	}
	hide(hiders.Parse(text.NewReader(source)), false)
}

// hideHTML overwrites HTML's code and quotes in spoken, and blanks HTML comments in both texts.
// What is never closed runs to the end.
func hideHTML(source, spoken []byte) {
	depth, start := 0, 0
	for _, at := range htmlHider.FindAllSubmatchIndex(spoken, -1) {
		switch isComment, closes := at[2] >= 0, at[5] > at[4]; {
		case isComment:
			fill(source[at[0]:at[1]], ' ')
			fill(spoken[at[0]:at[1]], ' ')
		case !closes:
			if depth++; depth == 1 {
				start = at[0]
			}
		case depth > 0:
			if depth--; depth == 0 {
				fill(spoken[start:at[1]], hidden)
			}
		}
	}
	if depth > 0 {
		fill(spoken[start:], hidden)
	}
}
