package source

// failure carries an error up from the depths of a parser or a translator.
type failure struct{ err error }

// Raise ends the function that has deferred Catch, with an error.
func Raise(err error) { panic(failure{err}) }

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
