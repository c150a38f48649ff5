package gateway

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// loginLasts is how long a browser stays logged in.
const loginLasts = 7 * 24 * time.Hour

// Logins lets browsers in to read pages. Its cookie is signed with the token and does not hold it,
// so it opens no route of Handle, and ends when the token changes.
type Logins struct {
	gateway *Gateway
	names   []string
}

// Logins returns the guard of pages that are reached by an IP address, by localhost, by the
// machine's name, or by one of hosts, which may have ports.
func (g *Gateway) Logins(hosts ...string) *Logins {
	machine, _ := os.Hostname() // without one, the other names remain
	short, _, _ := strings.Cut(machine, ".")
	l := &Logins{gateway: g}
	for _, host := range append([]string{"localhost", machine, short}, hosts...) {
		if name := hostName(host); name != "" {
			l.names = append(l.names, name)
		}
	}
	return l
}

func hostName(host string) string {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return strings.ToLower(strings.TrimSuffix(strings.Trim(host, "[]"), "."))
}

// KnowsHost reports whether a Host header names this node. Any other name may be one that a
// stranger's page has pointed here.
func (l *Logins) KnowsHost(host string) bool {
	_, err := netip.ParseAddr(hostName(host))
	return err == nil || slices.Contains(l.names, hostName(host))
}

// Admits reports whether a request only reads, and has the token or a login that still holds.
func (l *Logins) Admits(r *http.Request) bool {
	token := l.gateway.Token()
	if token == nil || r.Method != http.MethodGet && r.Method != http.MethodHead {
		return false
	}
	return shows(r, token) || slices.ContainsFunc(r.CookiesNamed(cookieName(token.Text)), func(c *http.Cookie) bool {
		stamp, _, _ := strings.Cut(c.Value, ".")
		until, err := strconv.ParseInt(stamp, 10, 64)
		return err == nil && time.Now().Unix() < until && hmac.Equal([]byte(c.Value), []byte(pass(token.Text, until)))
	})
}

// LogIn sets the cookie if shown is the token.
func (l *Logins) LogIn(w http.ResponseWriter, r *http.Request, shown string) bool {
	token := l.gateway.Token()
	if !token.Is(shown) {
		return false
	}
	setCookie(w, r, token.Text, pass(token.Text, time.Now().Add(loginLasts).Unix()), int(loginLasts.Seconds()))
	return true
}

// LogOut has the browser drop its cookie.
func (l *Logins) LogOut(w http.ResponseWriter, r *http.Request) {
	if token := l.gateway.Token(); token != nil {
		setCookie(w, r, token.Text, "", -1)
	}
}

func setCookie(w http.ResponseWriter, r *http.Request, token, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(token), Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

// cookieName differs between clusters, since a browser shares cookies among the ports of a host.
func cookieName(token string) string { return "p2pmr-" + sign(token, "name")[:8] }

func pass(token string, until int64) string {
	stamp := strconv.FormatInt(until, 10)
	return stamp + "." + sign(token, "until "+stamp)
}

func sign(token, text string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte("p2pmr dashboard " + text))
	return hex.EncodeToString(mac.Sum(nil))
}
