package weir_test

import (
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
)

// Whatever both parsers read, they read alike, to the microsecond.
func FuzzParseDuration(f *testing.F) {
	for _, seed := range []string{"90s", "1h30m", "2 days", "0.5ms", "٣ minutes", "0", "9y", "1.0000005s"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := weir.ParseDuration(text)
		if err != nil {
			return
		}
		if got < 0 || got%time.Microsecond != 0 {
			t.Errorf("%q is %v", text, got)
		}
		if want, err := time.ParseDuration(text); err == nil && (got-want).Abs() > time.Microsecond {
			t.Errorf("%q is %v, and to package time %v", text, got, want)
		}
		if spaced, err := weir.ParseDuration(" " + strings.ToUpper(text) + "\t"); spaced != got {
			t.Errorf("%q is %v, and in capitals %v, %v", text, got, spaced, err)
		}
	})
}
