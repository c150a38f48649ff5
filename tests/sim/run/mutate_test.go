package main

import "testing"

// Trying the mutations takes a build each. This at least notices one that the product has moved away from.
func TestMutationsApply(t *testing.T) {
	for name, m := range mutations {
		if err := (overlay{}).apply("../../..", m.edits); err != nil {
			t.Errorf("mutation %s: %v", name, err)
		}
	}
	if err := (overlay{}).apply(".", []edit{{"mutate.go", "no such text", ""}}); err == nil {
		t.Error("an edit of text that is not there has passed")
	}
}
