package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/home"
	"github.com/p2pmr/p2pmr/dht/peer"
)

// file is a config file. It is walked here and not by viper's own reader, so that errors have line
// numbers and values stay as they were typed: the rack 010 is not the number 8.
type file struct {
	path    string
	values  map[string]any
	sources map[string]string
}

// maxFile is far more than the settings can fill.
const maxFile = 1 << 20

// readStart reads enough of a file to tell whether it is past maxFile.
func readStart(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxFile+1))
}

// readFile reads the config file at path or, if that is "", the user's own if there is one.
func readFile(path string) (*file, error) {
	f := &file{path, map[string]any{}, map[string]string{}}
	if path == "" {
		f.path = home.Config()
	}
	text, err := readStart(f.path)
	// A service may run with another user's HOME, which it cannot look into.
	if _, missing := os.Stat(f.path); path == "" && missing != nil {
		return f, nil
	}
	if err != nil {
		return nil, api.Usagef("cannot read the config file %s: %v; name another with --config", f.path, errors.Unwrap(err))
	}
	if len(text) > maxFile {
		return nil, api.Usagef("the config file %s is longer than 1 MiB; name another with --config", f.path)
	}
	// The decoder knows byte order marks, UTF-16 and CRLF.
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return f, nil
		} else if err != nil {
			return nil, api.Usagef("the config file %s is not YAML (%s); write each setting as `key: value`, with quotes round a value that starts with a bracket",
				f.path, strings.TrimPrefix(err.Error(), "yaml: "))
		}
		if err := f.addAll(document.Content[0]); err != nil {
			return nil, err
		}
	}
}

func (f *file) addAll(document *yaml.Node) error {
	if document.Kind != yaml.MappingNode && !isNull(document) {
		return api.Usagef("%s is not a setting; write it as `key: value`, with a space after the colon", f.line(document))
	}
	for pair := range slices.Chunk(document.Content, 2) {
		if err := f.add(pair[0], pair[1]); err != nil {
			return err
		}
	}
	return nil
}

func (f *file) add(name, value *yaml.Node) error {
	if value.Kind == yaml.AliasNode {
		value = value.Alias
	}
	source := fmt.Sprintf("%s on %s", name.Value, f.line(name))
	switch k, known := lookup(name.Value); {
	case !known:
		return api.Usagef("%s has the unknown setting %q; the nearest known one is %q", f.line(name), name.Value, nearest(name.Value))
	case f.sources[k.name] != "":
		return api.Usagef("%s is set for the second time; remove one of the two", source)
	case isNull(value):
	case value.Kind != yaml.ScalarNode:
		return api.Usagef("%s is a list or a section; give it one value", source)
	case k.path && !peer.IsTicket(value.Value):
		f.values[k.name], f.sources[k.name] = f.resolve(value.Value), source
	default:
		f.values[k.name], f.sources[k.name] = value.Value, source
	}
	return nil
}

// resolve makes a path mean the same wherever the command is run.
func (f *file) resolve(path string) string {
	if userHome, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return filepath.Join(userHome, path[2:])
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.path), path)
}

func (f *file) line(n *yaml.Node) string { return fmt.Sprintf("line %d of %s", n.Line, f.path) }

func isNull(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && (n.Value == "" || n.ShortTag() == "!!null")
}

func nearest(name string) string {
	distance := func(k key) int { return levenshtein.ComputeDistance(strings.ToLower(name), k.name) }
	return slices.MinFunc(keys, func(a, b key) int { return distance(a) - distance(b) }).name
}
