package fsys

import (
	"regexp"
	"strings"
	"sync"
)

// uri matches a scheme and an authority. A colon with no slash after it is part of a name.
var uri = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^([A-Za-z][A-Za-z0-9+.-]*):(?://([^/]*)(/.*)?|(/.*))$`)
})

// SplitURI returns the scheme in lower case, the authority and the path. Without a scheme, all is
// path. Like Hadoop, and unlike net/url, it gives no meaning to %, ? or #.
func SplitURI(text string) (scheme, authority, path string) {
	m := uri().FindStringSubmatch(text)
	if m == nil {
		return "", "", text
	}
	return strings.ToLower(m[1]), m[2], m[3] + m[4]
}

// IsHere reports whether the authority of a file: URI is this machine. Any other is most likely a
// slash too few, and file://tmp/x must not be taken for /x.
func IsHere(authority string) bool { return authority == "" || authority == "localhost" }

// Holds reports whether path is dir, or lies in it.
func Holds(dir, path string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}

// Join names an entry of dir. Unlike path.Join it keeps "..", which means something else after a link.
func Join(dir, name string) string {
	if dir == "." {
		return name
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}
