package expr

import "testing"

func TestAScopeGivesBackOnlyItsOwn(t *testing.T) {
	env := new(Env)
	outer := env.Hold()
	end := env.Scope()
	inner := env.Hold()
	outer.Bytes, inner.Bytes, env.Made = 3, 4, 7
	if end(); env.Made != 3 || outer.Bytes != 3 || inner.Bytes != 0 {
		t.Errorf("%d bytes count, of parts %d and %d; want the outer 3 alone", env.Made, outer.Bytes, inner.Bytes)
	}
}
