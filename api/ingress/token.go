package ingress

import (
	"context"
	"crypto/subtle"
	"strings"
	"sync/atomic"
)

// Keeper holds a gateway's token. Its zero value has none, and so admits nobody.
type Keeper struct{ current atomic.Pointer[Token] }

// Token is one token, from when it is set until another is.
type Token struct {
	Text string
	// Replaced ends once another is set, and so must all that this one has let in.
	Replaced context.Context
	replace  context.CancelFunc
}

// SetToken sets what clients must show from now on. The same token again changes nothing.
func (k *Keeper) SetToken(text string) {
	if k.Token().Is(text) {
		return
	}
	t := &Token{Text: text}
	t.Replaced, t.replace = context.WithCancel(context.Background())
	if old := k.current.Swap(t); old != nil {
		old.replace()
	}
}

// Token returns the present one, or nil.
func (k *Keeper) Token() *Token { return k.current.Load() }

// Is reports whether shown is the token, which may be nil. Clients often pass the token file on whole, with its line feed.
func (t *Token) Is(shown string) bool {
	return t != nil && t.Text != "" && subtle.ConstantTimeCompare([]byte(strings.TrimSpace(shown)), []byte(t.Text)) == 1
}
