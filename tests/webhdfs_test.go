package tests

import (
	"fmt"
	"io"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/p2pmr/p2pmr/api"
)

func TestWebHDFS(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, "--http", "127.0.0.1:0")
	for name, test := range map[string]func(web, *testCluster){
		"token": webToken, "ranges": webRanges, "attributes": webAttributes, "edits": webEdits, "renames": webRenames,
		"trash": webTrash, "cut short": webCutShort, "names": webNames, "pages": webPages, "refusals": webRefusals, "turns": webTurns,
	} {
		t.Run(name, func(t *testing.T) { test(webOf(t, c.nodes[0]), c.sub(t)) })
	}
	if strings.Contains(c.nodes[0].log(), tokenIn(t, c.nodes[0].dir)) {
		t.Error("the log has the token")
	}
}

func webToken(w web, c *testCluster) {
	bare := web{w.t, w.addr, ""}
	for _, stranger := range []web{bare, {w.t, w.addr, w.token[1:]}, {w.t, w.addr, strings.TrimSpace(c.must("cluster", "ticket"))}} {
		for _, query := range []string{"MKDIRS&user.name=root", "MKDIRS&delegation=", "MKDIRS&delegation=x", "CREATE&data=true"} {
			stranger.call("PUT", "/token", query).raised(401, "SecurityException")
		}
	}
	w.call("GET", "/token", "GETFILESTATUS").want(404)
	bare.upload("PUT", "/token", "CREATE&delegation="+w.token, "data").want(201)
	if next := w.call("POST", "/token", "APPEND").header.Get("Location"); strings.Contains(next, w.token) {
		w.t.Error("the bearer's token was put in a URL")
	}
}

func webRanges(w web, c *testCluster) {
	data := prose(1, 700_000)
	next := decodeJSON[struct{ Location string }](w.t, w.call("PUT", "//ranges//page.html", "create&NoRedirect=True&blocksize=100000&unknown=1").want(200).body)
	w.at("PUT", next.Location, "<script>"+data).want(201)
	if c.must("fs", "cat", "/ranges/page.html") != "<script>"+data {
		w.t.Error("the shell reads other bytes")
	}
	for query, want := range map[string]string{
		"": "<script>" + data, "&length=3": "<sc", "&length=0": "", "&offset=99998&length=300000": data[99990:399990],
		"&offset=18&length=9223372036854775807": data[10:], fmt.Sprint("&offset=", len(data)+8): "",
	} {
		a := w.call("GET", "/ranges/page.html", "OPEN"+query).want(200)
		if a.body != want || a.header.Get("Content-Length") != fmt.Sprint(len(want)) {
			w.t.Errorf("%s gave %d bytes, %.20q, with %v", query, len(a.body), a.body, a.header)
		}
		if h := a.header; h.Get("Content-Type") != "application/octet-stream" || h.Get("X-Content-Type-Options") != "nosniff" ||
			h.Get("Content-Disposition") != "attachment" || !strings.Contains(h.Get("Content-Security-Policy"), "sandbox") {
			w.t.Errorf("a browser might run what comes with %v", h)
		}
	}
	next = decodeJSON[struct{ Location string }](w.t, w.call("GET", "/ranges/page.html", "OPEN&noredirect=true&length=8").want(200).body)
	w.at("GET", next.Location, "").want(200, "<script>")
	w.call("GET", "/ranges/page.html", "OPEN&offset=9999999").raised(403, "EOFException", "past the end")
}

func webAttributes(w web, _ *testCluster) {
	w.call("PUT", "/attrs/d", "MKDIRS&permission=700&user.name=ann").want(200, `{"boolean":true}`)
	w.call("PUT", "/attrs/d", "MKDIRS&permission=777&user.name=bob").want(200, `{"boolean":true}`)
	w.upload("PUT", "/attrs/d/f", "CREATE&user.name=ann&permission=640&replication=2&blocksize=2048", "12345").want(201)
	w.call("GET", "/attrs/d", "GETFILESTATUS").want(200, `{"FileStatus":{"pathSuffix":"","type":"DIRECTORY","length":0,"owner":"ann"`, `"700"`, `"childrenNum":1,`)
	w.call("GET", "/attrs/d/f", "LISTSTATUS").want(200, `"pathSuffix":"","type":"FILE","length":5,"owner":"ann"`, `"640"`, `"blockSize":2048,"replication":2,`)
	w.call("GET", "/attrs", "GETCONTENTSUMMARY").want(200, `"directoryCount":2,"fileCount":1,"length":5,"quota":-1,"spaceConsumed":10,"spaceQuota":-1`)
	for _, query := range []string{"SETOWNER&owner=bob", "SETOWNER&group=staff", "SETPERMISSION&permission=0", "SETTIMES&modificationtime=0", "SETTIMES&modificationtime=-1&accesstime=5", "SETREPLICATION&replication=1"} {
		w.call("PUT", "/attrs/d/f", query).want(200)
	}
	w.call("GET", "/attrs/d", "LISTSTATUS").want(200, `"owner":"bob","group":"staff","permission":"0","modificationTime":0,`, `"replication":1,`)
	w.call("PUT", "/attrs/d", "SETREPLICATION&replication=1").want(200, `{"boolean":false}`)
	w.call("GET", "", "GETHOMEDIRECTORY&user.name=ann").want(200, `{"Path":"/user/ann"}`)
	w.call("GET", "/", "GETFILESTATUS").want(200, `"DIRECTORY"`)
}

func webEdits(w web, _ *testCluster) {
	data := prose(2, 20_000)
	w.create("/edits/a", "")
	next := w.call("POST", "/edits/a", "APPEND").want(307).header.Get("Location")
	for _, piece := range []string{"head", data, ""} {
		w.at("POST", next, piece).want(200)
	}
	w.create("/edits/b", "b")
	w.create("/edits/c", data)
	w.call("POST", "/edits/a", "CONCAT&sources=/edits/b,/edits/c").want(200)
	w.wantFile("/edits/a", "head"+data+"b"+data)
	w.call("POST", "/edits/a", "TRUNCATE&newlength=14").want(200, `{"boolean":true}`)
	w.call("POST", "/edits/a", "TRUNCATE&newlength=15").raised(400, "IllegalArgumentException")
	w.create("/edits/same", "head"+data[:10])
	w.call("GET", "/edits/a", "GETFILECHECKSUM").want(200, w.call("GET", "/edits/same", "GETFILECHECKSUM").want(200, `"algorithm"`).body)
	if got := w.list("/edits"); !slices.Equal(got, []string{"a", "same"}) {
		w.t.Errorf("the folder holds %q", got)
	}
}

func webRenames(w web, c *testCluster) {
	w.create("/renames/a", "a")
	w.create("/renames/d/b", "b")
	for _, query := range []string{"destination=/renames/a", "destination=/renames"} {
		w.call("PUT", "/renames/a", "RENAME&"+query).want(200, `{"boolean":true}`)
	}
	w.call("PUT", "/renames/a", "RENAME&destination=/renames/d/b").raised(403, "FileAlreadyExistsException", `"boolean":false`)
	w.call("PUT", "/renames/a", "RENAME&destination=/renames/none/a").raised(404, "FileNotFoundException")
	w.call("PUT", "/renames/a", "RENAME&destination=relative").raised(400, "IllegalArgumentException")
	w.call("PUT", "/renames/a", "RENAME&destination=/renames/d&renameoptions=OVERWRITE").want(403)
	w.call("PUT", "/renames/a", "RENAME&destination=/renames/d").want(200)
	w.call("PUT", "/renames/d/a", "RENAME&destination=/renames/d/b&renameoptions=overwrite").want(200)
	w.wantFile("/renames/d/b", "a")
	w.call("PUT", "/renames/d/b", "RENAME&destination=/renames/a").want(200)
	c.must("fs", "restore", "/renames/d/b")
	w.wantFile("/renames/d/b", "b")
}

func webTrash(w web, c *testCluster) {
	w.create("/trash/f", "old")
	w.upload("PUT", "/trash/f", "CREATE", "new").raised(403, "FileAlreadyExistsException")
	w.upload("PUT", "/trash/f", "CREATE&overwrite=true", "new").want(201)
	w.call("DELETE", "/trash", "DELETE").raised(403, "PathIsNotEmptyDirectoryException")
	w.call("DELETE", "/trash", "DELETE&recursive=true").want(200, `{"boolean":true}`)
	w.call("DELETE", "/trash", "DELETE&recursive=true").want(200, `{"boolean":false}`)
	c.must("fs", "restore", "/trash")
	w.wantFile("/trash/f", "new")
	w.call("PUT", "/trash/f", "RENAME&destination=/trash/g").want(200)
	c.must("fs", "restore", "/trash/f")
	w.wantFile("/trash/f", "old")
}

// webCutShort stops sending in the middle of a body, and waits for the answer to that.
func webCutShort(w web, _ *testCluster) {
	w.create("/cut/f", "old")
	part := strings.Repeat("x", 0x20000)
	chunked, chunk := "Transfer-Encoding: chunked\r\n\r\n", "20000\r\n"+part+"\r\n"
	for _, request := range []string{"PUT /cut/d/new?op=CREATE&blocksize=50000", "PUT /cut/f?op=CREATE&overwrite=true", "POST /cut/f?op=APPEND"} {
		for _, body := range []string{"Content-Length: 200000\r\n\r\n" + part, chunked + chunk, chunked + chunk + chunk + chunk} {
			conn, err := new(net.Dialer).DialContext(w.t.Context(), "tcp", w.addr)
			if err != nil {
				w.t.Fatal(err)
			}
			fmt.Fprintf(conn, "%s&data=true&delegation=%s HTTP/1.1\r\nHost: node\r\n%s", strings.Replace(request, " ", " /webhdfs/v1", 1), w.token, body)
			_ = conn.(*net.TCPConn).CloseWrite() // a failure shows in the answer
			if answer, _ := io.ReadAll(conn); !strings.Contains(string(answer), "RemoteException") {
				w.t.Errorf("%s gave %q", request, answer)
			}
			conn.Close()
		}
	}
	w.wantFile("/cut/f", "old")
	if got := w.list("/cut"); !slices.Equal(got, []string{"f"}) {
		w.t.Errorf("the folder holds %q", got)
	}
}

func webNames(w web, c *testCluster) {
	files := map[string]string{}
	for _, name := range []string{" a b ", "a+b", "%41%", "?#&=;:,", `"\<>`, "line\nfeed\x01", "*[x]{y}", "é日本🙂", "...", "\xff\xfe", strings.Repeat("n", 255)} {
		files[name] = name
		w.create("/unnamed/"+name, name)
		w.call("PUT", "/names", "MKDIRS").want(200)
		w.call("PUT", "/unnamed/"+name, "RENAME&destination="+url.QueryEscape("/names/"+name)).want(200)
		w.wantFile("/names/"+name, name)
	}
	w.call("GET", "/names", "LISTSTATUS").want(200, `"\udcff\udcfe"`)
	want := slices.Sorted(maps.Keys(files))
	want[len(want)-1] = "\ufffd\ufffd" // as Go reads lone surrogates
	if got := w.list("/names"); !slices.Equal(got, want) {
		w.t.Errorf("the listing has %q", got)
	}
	if got := c.must("fs", "cat", "/names/%41%", "/names/a+b", "/names/\xff\xfe"); got != "%41%a+b\xff\xfe" {
		w.t.Errorf("the shell reads %q", got)
	}
}

func webPages(w web, c *testCluster) {
	files := map[string]string{}
	for i := range 2100 {
		files[fmt.Sprint("f", i)] = ""
	}
	c.store(files)
	var got []string
	for after, more := "", true; more; after = got[len(got)-1] {
		page := decodeJSON[struct {
			DirectoryListing struct {
				PartialListing   webListing
				RemainingEntries int
			}
		}](w.t, w.call("GET", "/in", "LISTSTATUS_BATCH&startAfter="+after).want(200).body).DirectoryListing
		got, more = append(got, page.PartialListing.names()...), page.RemainingEntries > 0
		if want := min(len(files)-len(got), 1000); page.RemainingEntries != want || more && len(got)%1000 != 0 {
			w.t.Fatalf("after %d names, %d are said to remain", len(got), page.RemainingEntries)
		}
	}
	if want := slices.Sorted(maps.Keys(files)); !slices.Equal(got, want) || !slices.Equal(w.list("/in"), want) {
		w.t.Errorf("the batches have %d names, and the whole listing %d", len(got), len(w.list("/in")))
	}
	w.call("GET", "/in", "LISTSTATUS_BATCH&startAfter=g").want(200, `"FileStatus":[]`, `"remainingEntries":0`)
}

func webRefusals(w web, _ *testCluster) {
	w.create("/refusals/f", "data")
	w.call("GET", "/none", "OPEN").raised(404, "FileNotFoundException", "File does not exist: /none")
	w.call("GET", "/none", "LISTSTATUS").raised(404, "FileNotFoundException", "File /none does not exist.")
	w.call("POST", "/none", "APPEND").raised(404, "FileNotFoundException")
	w.call("PUT", "/none", "SETTIMES").raised(404, "FileNotFoundException")
	w.call("GET", "/refusals", "OPEN").raised(404, "FileNotFoundException", "is a folder")
	w.call("GET", "/refusals/f/x", "GETFILESTATUS").raised(404, "FileNotFoundException")
	w.call("PUT", "/refusals/f/x", "MKDIRS").raised(403, "ParentNotDirectoryException")
	w.call("PUT", "/refusals/f", "MKDIRS").raised(403, "FileAlreadyExistsException")
	w.upload("PUT", "/refusals", "CREATE&overwrite=true", "").raised(403, "FileAlreadyExistsException")
	w.upload("PUT", "/none/f", "CREATE&createparent=false", "").raised(404, "FileNotFoundException")
	w.call("PUT", "/refusals", "CREATESNAPSHOT").raised(400, "UnsupportedOperationException", "CREATESNAPSHOT")
	for _, request := range []string{"GET ", "GET DELETE", "GET OPEN&offset=-1", "GET OPEN&x=%zz", "PUT CREATE&overwrite=yes", "PUT CREATE&replication=0",
		"PUT SETPERMISSION&permission=9", "PUT SETOWNER", "PUT RENAME", "POST TRUNCATE", "POST CONCAT"} {
		method, query, _ := strings.Cut(request, " ")
		w.call(method, "/refusals/f", query).raised(400, "IllegalArgumentException")
	}
	w.call("DELETE", "/", "DELETE&recursive=true").raised(400, "IllegalArgumentException")
	w.wantFile("/refusals/f", "data")
}

// A download whose only copy goes away must not end as if it were whole, and the next one is an error from the start.
func TestWebHDFSReportsLostBlocks(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "--http", "127.0.0.1:0")
	writer, w := webOf(t, c.nodes[2]), webOf(t, c.nodes[0])
	data := prose(3, 1<<20)
	w.upload("PUT", "/first", "CREATE&replication=1", data).want(201)
	writer.upload("PUT", "/lost", "CREATE&replication=1", data).want(201) // the one copy stays with the gateway
	writer.upload("POST", "/first", "APPEND", data).want(200)
	w.wantFile("/first", data+data)
	if code := c.nodes[2].signal(t, syscall.SIGTERM); code != 0 {
		t.Errorf("the node ended with status %d", code)
	}
	w.call("GET", "/lost", "OPEN&delegation="+w.token).raised(403, "IOException", "/lost")
	if a, err := w.send("GET", w.url("/first", "OPEN&delegation="+w.token), nil); err == nil || a.body == "" || !strings.HasPrefix(data, a.body) {
		t.Errorf("got status %d, %d bytes and the error %v", a.status, len(a.body), err)
	}
	if log := c.nodes[0].log(); !strings.Contains(log, "path=/first") || strings.Contains(log, w.token) {
		t.Error("the log lacks the failure, or has the token")
	}
}

func TestHTTPIsOffUntilAskedFor(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "local")
	stopAtExit(t, dir)
	p2pmr(t, ".", "cluster", "up", "--dir", dir, "--nodes", "1").succeeded(t)
	info, err := os.ReadFile(filepath.Join(dir, "node1", "node.json"))
	if _, noToken := os.Stat(filepath.Join(dir, "node1", api.TokenFile)); err != nil || strings.Contains(string(info), "http") || noToken == nil {
		t.Errorf("a node with no --http has a token, or says %s (%v)", info, err)
	}
	p2pmr(t, ".", "cluster", "down", "--dir", dir).succeeded(t)

	up := p2pmr(t, ".", "cluster", "up", "--dir", dir, "--nodes", "2", "--http", "127.0.0.1:0")
	up.succeeded(t)
	addrs := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindAllString(up.stderr, 2)
	if len(addrs) != 2 {
		t.Fatalf("cluster up says %q", up.stderr)
	}
	web{t, addrs[0], tokenIn(t, dir)}.create("/f", "data")
	web{t, addrs[1], tokenIn(t, filepath.Join(dir, "node1"))}.wantFile("/f", "data")
	p2pmr(t, ".", "node", "--dir", t.TempDir(), "--init", "--http", addrs[0]).refused(t, 1, addrs[0], "is in use", "--http")
}
