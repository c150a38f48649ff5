package syntax

import (
	"slices"
	"strings"
)

// firstWord cuts a word off a text, and gives it in lower case.
func firstWord(text string) (word, rest string) {
	end := endOfWord(text, 0)
	return strings.ToLower(text[:end]), strings.TrimLeft(text[end:], blanks)
}

func resourceKind(word string) string {
	if kind := strings.TrimSuffix(word, "s"); kind == "file" || kind == "archive" || kind == "jar" {
		return kind
	}
	return ""
}

// isCommand reports whether a text starts with a command whose words are not those of SQL.
func isCommand(text string) bool {
	switch word, rest := firstWord(text); word {
	case "set", "reset", "dfs", "source":
		return true
	case "add", "list", "delete":
		kind, _ := firstWord(rest)
		return resourceKind(kind) != ""
	}
	return false
}

func (p *parser) command() Statement {
	at := At{p.piece.at(p.piece.Start)}
	text := strings.ReplaceAll(p.piece.String(), `\;`, ";")
	if command, ok := strings.CutPrefix(text, "!"); ok {
		return &Shell{at, strings.TrimSpace(command)}
	}
	verb, rest := firstWord(text)
	switch verb {
	case "set":
		name, value, assign := strings.Cut(rest, "=")
		if word, more := firstWord(rest); !assign && more != "" && slices.Contains([]string{"role", "autocommit", "time"}, word) {
			p.unsupportedAt(at, "SET "+strings.ToUpper(word), map[string]string{"time": "set hive.local.time.zone"}[word])
		}
		if name = strings.TrimSpace(name); assign && name == "" {
			at.Failf("SET needs a name before =")
		}
		return &Set{at, name, strings.TrimSpace(value), assign}
	case "reset":
		return &Reset{at, slices.DeleteFunc(strings.Fields(rest), func(name string) bool { return name == "-d" })}
	case "dfs":
		return &Dfs{at, p.words(at, rest)}
	case "source":
		paths := p.words(at, rest)
		if len(paths) != 1 {
			at.Failf("SOURCE takes the path of one script")
		}
		return &Source{at, paths[0]}
	}
	kind, rest := firstWord(rest)
	s := &Resources{at, verb, resourceKind(kind), p.words(at, rest)}
	if verb == "add" && len(s.Paths) == 0 {
		at.Failf("ADD %s needs a path", strings.ToUpper(kind))
	}
	return s
}

// words cuts a text at the spaces that are not in quotes.
func (p *parser) words(at At, text string) (words []string) {
	var word []byte
	var quote byte
	started := false
	for _, c := range []byte(text + " ") {
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote, started = c, true
		case quote != 0 || strings.IndexByte(blanks, c) < 0:
			word, started = append(word, c), true
		case started:
			words, word, started = append(words, string(word)), nil, false
		}
	}
	if quote != 0 {
		at.Failf("a %c in this command has no partner", quote)
	}
	return words
}
