package expr

// Held is one function's part of Env.Made. It is apart from the function, so as not to keep that one's memory.
type Held struct {
	Bytes   int64
	earlier *Held
}

// Hold returns the part of a function that is being compiled.
func (e *Env) Hold() *Held {
	e.held = &Held{earlier: e.held}
	return e.held
}

// Scope returns a function that takes out of Made what the functions compiled since then hold.
// One that runs again afterwards counts again.
func (e *Env) Scope() (end func()) {
	outer := e.held
	return func() {
		for h := e.held; h != nil && h != outer; h = h.earlier {
			e.Made, h.Bytes = e.Made-h.Bytes, 0
		}
		e.held = outer
	}
}
