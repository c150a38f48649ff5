package tests

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/dht/ring"
)

// markup is users' text that would show as an element if it were ever taken for HTML.
const markup = `"><img id=injected src=x onerror=alert(1)>`

// shows fetches a page, which must hold each of wanted and none of markup as it is.
func (w web) shows(page string, wanted ...string) string {
	w.t.Helper()
	body := w.at("GET", "http://"+w.addr+page, "").want(200).body
	if strings.Contains(body, "<img id=injected") {
		w.t.Errorf("%s has users' text as HTML", page)
	}
	body = html.UnescapeString(body)
	for _, want := range wanted {
		if !strings.Contains(body, want) {
			w.t.Errorf("%s lacks %q in\n%.6000s", page, want, body)
		}
	}
	return body
}

// nextPage returns the address that a page links to as its next, or "".
func nextPage(body string) string {
	if m := regexp.MustCompile(`rel="next" href="([^"]*)"`).FindStringSubmatch(body); m != nil {
		return m[1]
	}
	return ""
}

func TestDashboard(t *testing.T) {
	t.Parallel()
	flags := []string{"--http", "127.0.0.1:0", "--cpus", "2", "--memory", "2GiB", "--http-hosts", "dash.example.org"}
	c := startCluster(t, 3, flags...)
	c.store(map[string]string{"text": prose(1, 60_000), markup: "a\n"})
	// The job has a straggler and a failure, and then waits in its reducers while its coordinator is replaced.
	never, reducers := newGate(t), newGate(t)
	mapper := fmt.Sprintf(`if [ $P2PMR_TASK = 0 ] && mkdir %[1]s/slow 2> /dev/null; then %s; fi
		if [ $P2PMR_TASK = 1 ] && mkdir %[1]s/fail 2> /dev/null; then echo '%[3]s' >&2; exit 3; fi; tr ' ' '\n'`, never.dir, never.before("true"), markup)
	id := c.submit("/out", "--name", markup, "--mapper", mapper, "--reducer", "echo reducing >&2; "+reducers.before("uniq -c"), "--split-size", "10KiB", "-r", "3")
	reducers.await(3)
	first := c.coordinator(id)
	viewer := c.nodes[(first+1)%3]
	// Once the reducers' logs are stored, so is all that came before them.
	eventually(t, "the reducers to show", func() bool {
		return strings.Contains(webOf(t, viewer).shows("/jobs/"+id+"/logs"), "\nreducing") && strings.Contains(webOf(t, viewer).shows("/jobs/"+id), "3 running")
	})
	webOf(t, viewer).shows("/jobs/"+id, "attempt hue1 running")
	webOf(t, viewer).shows("/queues", id, "100%")
	webOf(t, viewer).shows("/", id, "3 tasks running", "3/3", ring.Short(c.nodes[0].id), ring.Short(c.nodes[1].id), ring.Short(c.nodes[2].id))
	webOf(t, viewer).shows("/jobs/"+id+"/logs", markup)
	c.nodes[first].signal(t, os.Interrupt)
	eventually(t, "a takeover", func() bool {
		return strings.Contains(webOf(t, viewer).at("GET", "http://"+webOf(t, viewer).addr+"/jobs/"+id, "").body, `<line class="takeover"`)
	})
	eventually(t, "the node to show as down", func() bool { return strings.Contains(webOf(t, viewer).shows("/ring"), ">2/3<") })

	run := func(name string, test func(web, *testCluster)) {
		t.Run(name, func(t *testing.T) { test(webOf(t, viewer), c.sub(t)) })
	}
	run("browser", func(w web, _ *testCluster) { dashboardInBrowser(w, id, reducers) })
	reducers.open()
	c.must("job", "wait", id)
	page := webOf(t, viewer).shows("/jobs/"+id, markup, `<line class="takeover"`, `class="mark twin" x=`, `class="mark failed" x=`, "attempt hue0 cancelled",
		"Partitions of reduce", ">end</span>", "input_records", `class="edge"`)
	if bars := strings.Count(page, "<title>partition "); bars != 3 {
		t.Errorf("%d partitions are drawn", bars)
	}
	if strings.Contains(webOf(t, viewer).shows("/jobs/"+id+"/logs?stage=0&task=2"), "exit") {
		t.Error("the logs of one task have another's")
	}
	run("login", dashboardLogin)
	run("files", dashboardFiles)
	run("history", dashboardHistory)
	c.kill((first + 2) % 3)
	eventually(t, "the lone node to say so", func() bool {
		return strings.Contains(webOf(t, viewer).shows("/", "The jobs cannot be listed"), "not serving")
	})
	if log := viewer.log(); strings.Contains(log, tokenIn(t, viewer.dir)) || !strings.Contains(log, "http://"+webOf(t, viewer).addr+"/") {
		t.Error("the log has the token, or does not say where to log in")
	}
}

func dashboardInBrowser(w web, id string, reducers gate) {
	b, base := startBrowser(w.t), "http://"+w.addr
	b.look(1200, 400, "light")
	b.open(base + "/jobs/" + id)
	b.shoot("login")
	b.eval(fmt.Sprintf(`document.querySelector("#token").value = %q; document.querySelector("button").click()`, w.token))
	b.await(`document.querySelector("h1 .running") && document.readyState == "complete"`)
	if cookies := b.eval("document.cookie"); cookies != "" {
		w.t.Errorf("scripts can read %s", cookies)
	}
	b.shoot("running")
	b.eval(`window.held = document.querySelector("#timeline .tabs a"); held.focus(); scrollTo(0, 250); window.y = held.getBoundingClientRect().y`)
	reducers.open()
	b.await(`document.querySelector("h1 .succeeded") && document.querySelector("#partitions-1 rect")`)
	if kept := b.eval(`[document.activeElement === window.held, scrollY > 0, Math.abs(held.getBoundingClientRect().y - y) < 100].join()`); kept != "true,true,true" {
		w.t.Errorf("after updates, focus, scrolling and place are kept: %s", kept)
	}
	for name, page := range map[string]string{
		"overview": "/", "ring": "/ring", "jobs": "/jobs", "job": "/jobs/" + id, "logs": "/jobs/" + id + "/logs", "queues": "/queues",
		"folder": "/files?path=/in", "file": "/files?path=/out/part-00000",
	} {
		b.open(base + page)
		var backgrounds []string
		for scheme, width := range map[string]int{"light": 1200, "dark": 360} {
			b.look(width, 700, scheme)
			if wrong := b.eval(`[document.querySelector("#injected, #token") != null, document.documentElement.scrollWidth > innerWidth].join()`); wrong != "false,false" {
				w.t.Errorf("%s at %d pixels has stray elements, is too wide: %s", page, width, wrong)
			}
			backgrounds = append(backgrounds, b.eval("getComputedStyle(document.body).backgroundColor"))
			b.shoot(name + "-" + scheme)
		}
		if backgrounds[0] == backgrounds[1] {
			w.t.Errorf("%s is %s in both light and dark", page, backgrounds[0])
		}
	}
	b.eval(`document.querySelector("button.quiet").click()`)
	b.await(`location.pathname == "/login"`)
	b.open(base + "/")
	b.await(`document.querySelector("#token")`)
	if len(b.complaints) > 0 {
		w.t.Errorf("the browser complains: %q", b.complaints)
	}
}

func dashboardLogin(w web, c *testCluster) {
	ask := func(method, page, body string, headers ...string) (int, http.Header) {
		w.t.Helper()
		r, err := http.NewRequestWithContext(w.t.Context(), method, "http://"+w.addr+page, strings.NewReader(body))
		if err != nil {
			w.t.Fatal(err)
		}
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		for pair := range slices.Chunk(headers, 2) {
			r.Header.Set(pair[0], pair[1])
		}
		r.Host, r.Close = r.Header.Get("Host"), true
		answer, err := new(http.Transport).RoundTrip(r)
		if err != nil {
			w.t.Fatal(err)
		}
		defer answer.Body.Close()
		return answer.StatusCode, answer.Header
	}
	want := func(code int, method, page, body string, headers ...string) http.Header {
		w.t.Helper()
		got, header := ask(method, page, body, headers...)
		if got != code {
			w.t.Errorf("%s %s with %q gave %d, want %d", method, page, headers, got, code)
		}
		return header
	}
	for _, page := range []string{"/", "/ring", "/jobs", "/jobs/x", "/jobs/x/logs", "/queues", "/files"} {
		want(401, "GET", page, "")
	}
	want(401, "POST", "/login", "token="+strings.TrimSpace(c.must("cluster", "ticket")))
	want(401, "POST", "/login", "pad="+strings.Repeat("x", 40_000)+"&token="+w.token)
	want(403, "POST", "/login", "token="+w.token, "Origin", "http://other.example")
	header := want(303, "POST", "/login", "next=//other.example&token="+w.token+"%0D%0A")
	cookie, err := http.ParseSetCookie(header.Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || strings.Contains(cookie.Value, w.token) || header.Get("Location") != "/" {
		w.t.Fatalf("logging in gave %v", header)
	}
	login := cookie.Name + "=" + cookie.Value
	if policy := want(200, "GET", "/", "", "Cookie", login).Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") {
		w.t.Errorf("the policy is %q", policy)
	}
	want(405, "POST", "/jobs", "", "Cookie", login)
	want(401, "PUT", "/webhdfs/v1/made?op=MKDIRS", "", "Cookie", login)
	want(401, "GET", "/webhdfs/v1/in?op=LISTSTATUS", "", "Cookie", login)
	want(401, "PUT", "/webhdfs/v1/made?op=MKDIRS", "", "Authorization", "Bearer "+cookie.Value)
	for host, code := range map[string]int{"localhost:1": 200, "[::1]:9870": 200, "DASH.example.org.": 200, "other.example": 421, "127.0.0.1.other.example": 421} {
		want(code, "GET", "/queues", "", "Cookie", login, "Host", host)
	}
	for page, code := range map[string]int{
		"/jobs/nonsense": 400, "/jobs/0000000000000000": 404, "/jobs?state=odd": 400, "/jobs?before=x": 400, "/jobs?before=0000000000000000": 200,
		"/jobs/0000000000000000?stage=-1": 400, "/files?path=/nowhere": 404, "/files?path=/in/text/below": 404, "/assets/nothing": 404,
	} {
		want(code, "GET", page, "", "Cookie", login)
	}
}

func dashboardFiles(w web, c *testCluster) {
	packed := gzipOf(markup + strings.Repeat("é", 1<<20))
	files := map[string]string{"big.gz": packed, "cut.gz": packed[:11], "binary": "\x00\x01" + prose(2, 9000), "a.zip": "PK\x03\x04", "empty": "", "odd & %41#?": "plain text again\x1b[0m"}
	for i := range 120 {
		files[fmt.Sprintf("many/%03d", i)] = ""
	}
	c.must("fs", "put", folderWith(w.t, files), "/shown")
	c.must("job", "submit", "wordcount", "-i", "/in", "-o", "/seq", "-r", "1", "--output-format", "seq")
	for path, want := range map[string]string{
		"/shown/big.gz": "the first 64 KiB, as text", "/shown/cut.gz": "1f 8b 08", "/shown/binary": "the first 2.0 KiB, as hex", "/shown/a.zip": "50 4b 03 04",
		"/shown/empty": "This file is empty", "/shown/odd & %41#?": "␛[0m", "/seq/part-00000": "\nend\t", "/in": markup, "/in/" + markup: "\na\n",
	} {
		if body := w.shows("/files?path="+url.QueryEscape(path), want); len(body) > 80<<10 || strings.Contains(body, "\ufffd") {
			w.t.Errorf("the page of %s has %d bytes, or half a character", path, len(body))
		}
	}
	var names []string
	for page := "/files?path=/shown/many"; page != ""; {
		body := w.shows(page)
		for _, m := range regexp.MustCompile(`class="file" [^>]*>(\d+)<`).FindAllStringSubmatch(body, -1) {
			names = append(names, filepath.Join("many", m[1]))
		}
		page = nextPage(body)
	}
	if len(names) != 120 || len(slices.Compact(names)) != 120 {
		w.t.Errorf("the pages list %v", names)
	}
}

func dashboardHistory(w web, c *testCluster) {
	g := newGate(w.t)
	killed := c.submit("/killed", "--mapper", g.before("cat"))
	g.await(1)
	c.must("job", "kill", killed)
	eventually(w.t, "the killed job's attempts", func() bool { return strings.Contains(w.shows("/jobs/"+killed), "attempt hue0 cancelled") })
	client := c.client()
	var want, got []string
	for i := range 52 { // none of which can start
		job, err := client.Submit(w.t.Context(), api.Job{Program: "wordcount", Inputs: []string{"/in/text"}, Output: fmt.Sprint("/never", i), CPUs: 64}, api.SubmitOptions{})
		if err == nil {
			_, err = job.Kill(w.t.Context())
		}
		if err != nil {
			w.t.Fatal(err)
		}
		want = append(want, job.ID())
	}
	for page := "/jobs?state=killed"; page != ""; {
		body := w.shows(page)
		for _, m := range regexp.MustCompile(`id="job-(\w+)"`).FindAllStringSubmatch(body, -1) {
			got = slices.Insert(got, 0, m[1])
		}
		page = nextPage(body)
	}
	if !slices.Equal(got, slices.Insert(want, 0, killed)) {
		w.t.Errorf("the pages list %v, want %s and %v", got, killed, want)
	}
}
