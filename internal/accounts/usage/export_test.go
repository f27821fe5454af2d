package usage

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir"
)

// Day is a fresh reading of every account's use.
func (m *Meter) Day(ctx context.Context, date time.Time) ([]Row, error) {
	reading, err := m.Read()
	if err != nil {
		return nil, err
	}
	return reading.Day(ctx, date, "")
}

func TestOneReadingGivesAnAccountItsUseOnEachDay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := time.Now().UTC()
		m := newMeter(t.TempDir(), nil)
		for day := range int64(3) {
			if day > 0 {
				m.turn()
				time.Sleep(24 * time.Hour)
				m.turn()
			}
			m.Add(accountA, "", 1+day)
			m.Add(accountA, "tokens", 10)
			m.Add(Account{Index: 7, Name: "ab"}, "", 100)
		}
		reading := weir.Must(m.Read())
		// The last day's sheet now moves from memory to a file that the reading has not listed.
		time.Sleep(24 * time.Hour)
		m.turn()
		m.turn()
		for day := range 3 {
			got := fmt.Sprint(weir.Must(reading.Day(t.Context(), first.AddDate(0, 0, day), "a")))
			if want := fmt.Sprintf("[{2000-01-0%d a %[1]d map[tokens:10]}]", 1+day); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	})
}
