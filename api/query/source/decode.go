package source

import (
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxScript is the size of the largest file of statements.
const MaxScript = 64 << 20

// Read is Decode for a file that may have at most so many bytes, a whole number of MiB.
func Read(name string, file io.Reader, most int64) (*Text, error) {
	content, err := io.ReadAll(io.LimitReader(file, most+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the script %s: %w", name, err)
	} else if int64(len(content)) > most {
		return nil, fmt.Errorf("the script %s is longer than %d MiB; keep data in files of its own", name, most>>20)
	}
	return Decode(name, content)
}

// Decode returns the script in a file's bytes, whatever its byte order mark and line endings.
func Decode(name string, content []byte) (*Text, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), content)
	if err != nil {
		return nil, fmt.Errorf("cannot read the script %s: %w; save it as UTF-8", name, err)
	}
	return &Text{name, strings.ReplaceAll(string(text), "\r\n", "\n")}, nil
}
