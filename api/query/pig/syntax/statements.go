package syntax

import (
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/source"
)

// Commands are the verbs whose arguments are the words of a line.
var Commands = []string{
	"set", "register", "import", "fs", "sh", "run", "exec", "cat", "ls", "cd", "pwd", "cp", "mv", "rm", "rmf", "mkdir",
	"copyfromlocal", "copytolocal", "aliases", "quit", "help", "history", "clear", "kill", "sql",
}

// commandOf returns the verb of the command that a text starts with, or "".
func commandOf(text string) string {
	end := span(text, 0, isName)
	if verb := strings.ToLower(text[:end]); slices.Contains(Commands, verb) && !strings.HasPrefix(strings.TrimLeft(text[end:], " \t"), "=") {
		return verb
	}
	return ""
}

func (p *parser) statement() Statement {
	at, verb := At{p.pos()}, strings.ToLower(p.token.text)
	if p.accept("=>") {
		return p.assignment(at, nil)
	} else if p.token.kind != word {
		p.expected("a statement")
	}
	// What follows a command is not made of tokens.
	if commandOf(p.text.Content[p.token.start:]) != "" {
		return p.command(at, verb)
	}
	if next := p.peek(); next.is("=") || next.is(",") {
		aliases := list(p, p.alias)
		p.expect("=")
		return p.assignment(at, aliases)
	}
	switch verb {
	case "dump", "describe", "explain", "illustrate":
		return p.show(at, verb)
	case "split":
		return p.split(at)
	case "define":
		return p.define(at)
	}
	if verb != "store" && !slices.Contains(operators, verb) && !p.peek().is("(") {
		known := slices.Concat(Commands, []string{"DUMP", "DESCRIBE", "EXPLAIN", "ILLUSTRATE", "SPLIT", "DEFINE", "STORE", "ASSERT"})
		p.fail(p.token.start, "%s starts no statement, and no = follows it%s", p.token.text, source.Suggest(verb, known))
	}
	return p.assignment(at, nil)
}

func (p *parser) assignment(at At, aliases []string) Statement {
	verb := strings.ToLower(p.token.text)
	if p.accept("store") {
		s := &Store{At: at, In: p.relation()}
		p.expect("into")
		if s.Path = (Name{p.pos(), p.str()}); p.accept("using") {
			s.Using = p.function()
		}
		p.parallel()
		p.expect(";")
		return s
	}
	if p.token.kind == word && !slices.Contains(operators, verb) && p.peek().is("(") {
		e := &Expansion{At: at, Macro: Name{p.pos(), p.alias()}, Results: aliases}
		e.Args = enclosed(p, "(", ")", p.macroArgument)
		p.expect(";")
		return e
	}
	a := &Assign{At: at}
	if len(aliases) > 1 {
		p.expected("a macro, since there are several aliases")
	} else if len(aliases) == 1 {
		a.Alias = aliases[0]
	}
	if a.Op = p.operator(); a.Op.Block == nil {
		p.expect(";")
	}
	return a
}

func (p *parser) macroArgument() string {
	switch t := p.token; {
	case p.accept("-"):
		return "-" + p.take(number, "a number")
	case t.kind == word:
		return p.qualified()
	case t.kind == quoted:
		return p.text.Content[t.start+1 : p.next().end-1]
	case t.kind != number && t.kind != position && !t.is("*"):
		p.expected("an alias, a number or a string")
	}
	return p.next().text
}

func (p *parser) show(at At, verb string) Statement {
	s := &Show{At: at, Verb: verb}
	for p.next(); p.accept("-"); {
		switch {
		case p.token.is("script"):
			start := p.skip(p.token.end)
			p.token.end = span(p.text.Content, start, func(c byte) bool { return c > ' ' && c != ';' })
			s.Script = strings.Trim(p.text.Content[start:p.token.end], "'")
			p.next()
		case !p.accept("brief"):
			p.fail(p.token.start, "the option -%s is not supported; there are -script and -brief", p.token.text)
		}
	}
	if s.Script != "" && p.token.kind != word {
		return s
	}
	if p.token.is(";") {
		s.In = &Op{Pos: p.pos(), Verb: "alias", Text: "@"}
	} else if s.In = p.relation(); verb == "describe" && (p.accept(".") || p.accept("::")) {
		s.Inner = p.alias()
	}
	return s
}

func (p *parser) split(at At) Statement {
	p.next()
	s := &Split{At: at, In: p.relation()}
	p.expect("into")
	s.Branches = list(p, func() Branch {
		b := Branch{Alias: p.alias()}
		if p.accept("otherwise") {
			s.All = p.accept("all")
			return b
		}
		p.expect("if")
		b.Cond = p.expr()
		return b
	})
	if !slices.ContainsFunc(s.Branches, func(b Branch) bool { return b.Cond != nil }) {
		p.fail(at.Offset, "SPLIT needs a branch with IF")
	}
	p.expect(";")
	return s
}

func (p *parser) define(at At) Statement {
	p.next()
	d := &Define{At: at, Alias: p.take(word, "a name")}
	switch {
	case p.token.is("("):
		m := &Macro{At: at, Name: d.Alias, Params: enclosed(p, "(", ")", p.alias)}
		if p.expect("returns"); !p.accept("void") {
			m.Returns = list(p, p.alias)
		}
		if !p.token.is("{") {
			p.expected("{")
		}
		closing := p.blockEnd(p.token.end)
		m.Body, p.token = p.text.Content[p.token.end:closing], p.scan(closing+1)
		return m
	case p.token.kind == command:
		d.Program = p.program()
	default:
		d.Func = p.function()
	}
	p.expect(";")
	return d
}

func (p *parser) program() *Program {
	program := &Program{Command: p.next().text}
	channel := func(name string) (file string, f *Func) {
		if p.expect("("); !p.accept(name) {
			at := p.token.start
			if file = p.str(); file == "" || strings.Contains(file, "/") {
				p.fail(at, "a command's file needs a plain name, since it lies in the task's own folder")
			}
		}
		if p.accept("using") {
			f = p.function()
		}
		if p.token.is(",") {
			p.fail(p.token.start, "more than one input or output of a command is not supported; keep the first")
		}
		p.expect(")")
		return file, f
	}
	for {
		switch {
		case p.accept("ship"):
			program.Ship = append(program.Ship, enclosed(p, "(", ")", p.str)...)
		case p.accept("cache"):
			program.Cache = append(program.Cache, enclosed(p, "(", ")", p.str)...)
		case p.accept("input"):
			program.InputFile, program.Input = channel("stdin")
		case p.accept("output"):
			program.OutputFile, program.Output = channel("stdout")
		case p.accept("stderr"): // which goes to the task's log, whatever it names
			if p.expect("("); p.token.kind == quoted {
				p.str()
			}
			if p.accept("limit") {
				p.integer()
			}
			p.expect(")")
		default:
			return program
		}
	}
}

// endsCommand reports whether a word of a command starts a comment. For sh, --name is an option.
func endsCommand(verb, rest string) bool {
	return strings.HasPrefix(rest, "--") && (verb != "sh" || strings.HasPrefix(rest, "-- "))
}

// command reads words up to a semicolon or the end of the line.
func (p *parser) command(at At, verb string) Statement {
	c, s, i := &Command{At: at, Verb: verb}, p.text.Content, p.token.end
	stop := i
	for {
		i = span(s, i, func(c byte) bool { return c <= ' ' && c != '\n' })
		if i == len(s) || s[i] == '\n' || s[i] == ';' || endsCommand(verb, s[i:]) {
			break
		}
		var arg strings.Builder
		for i < len(s) && s[i] > ' ' && s[i] != ';' {
			if s[i] != '\'' && s[i] != '"' {
				arg.WriteByte(s[i])
				i++
				continue
			}
			n := strings.IndexByte(s[i+1:], s[i])
			if n < 0 {
				p.fail(i, "this string is not closed: %w", errUnfinished)
			}
			arg.WriteString(s[i+1 : i+1+n])
			i += n + 2
		}
		c.Args, stop = append(c.Args, arg.String()), i
	}
	c.Line, p.token = strings.TrimSpace(s[p.token.end:stop]), p.scan(i)
	return c
}
