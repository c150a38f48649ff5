package source

// failure carries an error up from the depths of a parser or a translator.
type failure struct{ err error }

// Raise ends the function that has deferred Catch, with an error.
func Raise(err error) { panic(failure{err}) }

// Failf raises an error at p.
func (p Pos) Failf(format string, args ...any) { Raise(p.Errorf(format, args...)) }

// Check raises an error, if there is one, as Wrap places it.
func (p Pos) Check(err error) {
	if err != nil {
		Raise(p.Wrap(err))
	}
}

// Catch is deferred by the functions through which a deep descent of a script is entered. Any
// panic but that of Raise goes on.
func Catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case failure:
		*err = r.err
	default:
		panic(r)
	}
}
