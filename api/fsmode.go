package api

import (
	"io/fs"
	"regexp"
	"strconv"
	"strings"
)

var (
	modeClause = regexp.MustCompile(`^([ugoa]*)((?:[-+=][rwxXt]*)+)$`)
	modeAction = regexp.MustCompile(`[-+=][rwxXt]*`)
	modeBits   = map[rune]fs.FileMode{
		'u': 0o700, 'g': 0o070, 'o': 0o007 | fs.ModeSticky, 'a': fs.ModePerm | fs.ModeSticky,
		'r': 0o444, 'w': 0o222, 'x': 0o111, 'X': 0o111, 't': fs.ModeSticky,
	}
)

// OctalMode returns a mode's permissions and sticky bit as chmod numbers them.
func OctalMode(mode fs.FileMode) uint32 {
	if mode&fs.ModeSticky != 0 {
		return 0o1000 | uint32(mode.Perm())
	}
	return uint32(mode.Perm())
}

// ParseMode reads a mode as chmod takes it, such as 644, 1777 or u+w,go=rX, for Attributes.Mode.
func ParseMode(text string) (func(fs.FileMode) fs.FileMode, error) {
	if n, err := strconv.ParseUint(text, 8, 10); err == nil {
		return func(fs.FileMode) fs.FileMode { return fs.FileMode(n).Perm() | fs.FileMode(n>>9)*fs.ModeSticky }, nil
	}
	var clauses [][]string
	for clause := range strings.SplitSeq(text, ",") {
		parts := modeClause.FindStringSubmatch(clause)
		if parts == nil {
			return nil, Usagef("%q is not a mode; write it like 644 or u+w,go=r", text)
		}
		clauses = append(clauses, parts)
	}
	return func(mode fs.FileMode) fs.FileMode {
		for _, parts := range clauses {
			for _, action := range modeAction.FindAllString(parts[2], -1) {
				mode = applyMode(mode, parts[1], action)
			}
		}
		return mode
	}, nil
}

func applyMode(mode fs.FileMode, who, action string) fs.FileMode {
	union := func(letters string) (bits fs.FileMode) {
		for _, letter := range letters {
			if letter != 'X' || mode.IsDir() || mode&0o111 != 0 {
				bits |= modeBits[letter]
			}
		}
		return bits
	}
	mask := union(who)
	if who == "" {
		mask = modeBits['a']
	}
	switch bits := union(action[1:]) & mask; action[0] {
	case '+':
		return mode | bits
	case '-':
		return mode &^ bits
	default:
		return mode&^mask | bits
	}
}
