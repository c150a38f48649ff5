package syntax

import (
	"fmt"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/source"
)

// macroText and its name are that of the text of a macro.
const macroText = "the macro "

// Expand returns the text of one use of the macro. number counts the uses before it.
func (m *Macro) Expand(use *Expansion, number int, outer *Parameters) (_ *source.Text, err error) {
	defer source.Catch(&err)
	if len(use.Args) != len(m.Params) {
		return nil, use.Macro.Errorf("%s takes %d arguments, and was given %d", m.Name, len(m.Params), len(use.Args))
	} else if len(use.Results) != len(m.Returns) {
		return nil, use.Errorf("%s returns %d aliases, and %d are named", m.Name, len(m.Returns), len(use.Results))
	}
	ps := outer.With()
	for i, name := range m.Params {
		ps.put(name, use.Args[i])
	}
	for i, name := range m.Returns {
		ps.put(name, use.Results[i])
	}
	text := &source.Text{Name: macroText + m.Name, Content: m.Body}
	text.Content = mask(lexer{text}, func(alias string) string { return fmt.Sprintf("macro_%s_%s_%d", m.Name, alias, number) })
	return ps.Replace(text)
}

// unmasked returns the name of a field as it was written, since mask cannot tell a field from an alias of the same name.
func (l lexer) unmasked(name string) string {
	last := strings.LastIndexByte(name, ':') + 1
	macro, inMacro := strings.CutPrefix(l.text.Name, macroText)
	numbered, masked := strings.CutPrefix(name[last:], "macro_"+macro+"_")
	if end := strings.LastIndexByte(numbered, '_'); inMacro && masked && end > 0 {
		return name[:last] + numbered[:end]
	}
	return name
}

// mask renames the aliases that a macro's body defines.
func mask(l lexer, rename func(string) string) string {
	tokens := []token{{}}
	for t := l.scan(0); t.kind != end; t = l.scan(t.end) {
		tokens = append(tokens, t)
	}
	private, depth, first := map[string]bool{}, 0, 1
	for i := 1; i+1 < len(tokens); i++ {
		switch t, next := tokens[i], tokens[i+1]; {
		case t.is("{"):
			depth++
		case t.is("}"):
			depth, first = depth-1, i+1
		case t.is(";"):
			first = i + 1
		case t.is("=") && depth == 0:
			for k := i - 1; k >= first; k -= 2 {
				if private[tokens[k].text] = tokens[k].kind == word; !tokens[k-1].is(",") {
					break
				}
			}
		case t.kind == word && tokens[first].is("split") && (next.is("if") || next.is("otherwise")):
			private[t.text] = true
		}
	}
	var out strings.Builder
	copied := 0
	for i, t := range tokens {
		if t.kind == word && private[t.text] && (!tokens[i-1].is(".") || i+1 < len(tokens) && tokens[i+1].is("::")) {
			out.WriteString(l.text.Content[copied:t.start] + rename(t.text))
			copied = t.end
		}
	}
	return out.String() + l.text.Content[copied:]
}
