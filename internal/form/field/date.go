package field

import (
	"regexp"
	"strings"
	"time"
)

var dateSeparators = regexp.MustCompile(`[ ./\p{Pd}]+`)

// readDate returns a date as 2006-01-02. With the year last, it takes whichever
// order of day and month makes a date, and refuses if both do.
func (f *Field) readDate(text string) (string, *Fault) {
	text = dateSeparators.ReplaceAllString(strings.TrimSpace(withoutJoiners(text)), "-")
	value := ""
	for _, layout := range []string{"2006-1-2", "2-1-2006", "1-2-2006"} {
		date, err := time.Parse(layout, text)
		if err != nil || date.Year() < 1000 {
			continue
		}
		reading := date.Format(time.DateOnly)
		if value != "" && value != reading {
			return "", &Fault{Cause: AmbiguousDate}
		}
		value = reading
	}
	if value == "" {
		return "", &Fault{Cause: NotDate}
	}
	return f.withinBounds(value)
}
