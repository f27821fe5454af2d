package room

import (
	"testing"
	"time"
	"unicode/utf8"

	"github.com/weir/weir/internal/room/line"
)

func FuzzAnOperatorsValues(f *testing.F) {
	for _, seed := range []string{
		`5`, `0`, `1e9`, `null`, `"now"`, `"0001-01-01T00:00:00Z"`, `" "`, `{"fr": "é", "EN": ""}`, invitationID(7),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		capacity, err := readChange(line.Capacity, []byte(value), time.Now())
		if err == nil && !capacity.Undo && (capacity.Value < 1 || capacity.Value > line.MaxCapacity) {
			t.Errorf("a capacity of %d", capacity.Value)
		}
		opens, err := readChange(line.Opens, []byte(value), time.Now())
		if err == nil && opens.Value < 0 {
			t.Errorf("an opening at %d", opens.Value)
		}
		message, _ := readMessage([]byte(value))
		for _, text := range message {
			if text == "" || utf8.RuneCountInString(text) > maxMessage || !utf8.ValidString(text) {
				t.Errorf("the message %q", text)
			}
		}
		if number := readInvitationID(value); readInvitationID(invitationID(number)) != number {
			t.Errorf("invitation %d does not survive a round trip", number)
		}
	})
}
