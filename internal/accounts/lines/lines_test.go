package lines

import (
	"slices"
	"testing"
)

// Any fields come back as they were, and a changed byte never reads as other fields.
func FuzzLines(f *testing.F) {
	f.Add("a\tb", "\\n\n\\", uint(3))
	f.Add("", "", uint(0))
	f.Fuzz(func(t *testing.T, first, second string, at uint) {
		want := []string{first, second}
		text := Append(nil, want...)
		var got [][]string
		for fields := range Read(append(slices.Clone(text), "unfinished"...)) {
			got = append(got, slices.Clone(fields))
		}
		if len(got) != 1 || !slices.Equal(got[0], want) {
			t.Fatalf("%q came back as %q", want, got)
		}
		text[at%uint(len(text))] ^= 0x10
		for fields := range Read(text) {
			if fields != nil {
				t.Errorf("the damaged %q reads as %q", text, fields)
			}
		}
	})
}
