package site

import (
	"strings"
	"testing"
)

func TestSplitURI(t *testing.T) {
	for _, c := range []struct {
		text          string
		scheme        Scheme
		path, refusal string
	}{
		{"a/b", Bare, "a/b", ""},
		{"at=12:30/x", Bare, "at=12:30/x", ""},
		{"c:", Bare, "c:", ""},
		{"file:a", Local, "a", ""},
		{"file:/a%20#b", Local, "/a%20#b", ""},
		{"FILE:///tmp/x", Local, "/tmp/x", ""},
		{"file://localhost/tmp/x", Local, "/tmp/x", ""},
		{"hdfs://name:8020", Cluster, "/", ""},
		{"hdfs://name:8020/a", Cluster, "/a", ""},
		{"s3a://bucket/key/", Objects, "s3://bucket/key", ""},
		{"file://tmp/x", Bare, "", "names the host tmp"},
		{"file://tmp", Bare, "", "names the host tmp"},
		{"FTP://host/a", Bare, "", "the scheme FTP: "},
		{"", Bare, "", "is empty"},
	} {
		scheme, path, err := SplitURI(c.text)
		if scheme != c.scheme || path != c.path || (err != nil) != (c.refusal != "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%q gives %d, %q, %v; want %d, %q, %q", c.text, scheme, path, err, c.scheme, c.path, c.refusal)
		}
	}
}
