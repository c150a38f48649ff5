package types

import "errors"

// maxParts bounds a type as it is written out. Types share their parts, so a few steps can make one of any size.
const maxParts = 100_000

var errTooManyParts = errors.New("written out, a type has more than 100,000 parts; nest fewer copies of one value")

// CheckSize refuses a type that would take too long to compare or print.
func (t *Type) CheckSize() error {
	if t.partsLeft(maxParts) < 0 {
		return errTooManyParts
	}
	return nil
}

// partsLeft takes the parts of t from left, and stops below 0.
func (t *Type) partsLeft(left int) int {
	if t == nil || left < 0 {
		return left
	}
	left = t.Elem.partsLeft(t.Key.partsLeft(left - 1))
	for i := 0; i < len(t.Fields) && left >= 0; i++ {
		left = t.Fields[i].Type.partsLeft(left)
	}
	return left
}
