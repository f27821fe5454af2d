package field

import (
	"regexp"
	"strings"
	"time"
)

var dateSeparators = regexp.MustCompile(`[ ./\p{Pd}]+`)

const firstYear = 1000

// readDate returns a date as 2006-01-02.
func (f *Field) readDate(text string) (string, *Fault) {
	date, fault := parseDate(text)
	if fault == nil && f.Age != nil {
		fault = f.Age.check(date)
	}
	if fault != nil {
		return "", fault
	}
	return f.withinBounds(date.Format(time.DateOnly))
}

// parseDate, with the year last, takes whichever order of day and month makes a date, and refuses if both do.
func parseDate(text string) (time.Time, *Fault) {
	// This is what a browser's date field sends.
	if date, err := time.Parse(time.DateOnly, text); err == nil && date.Year() >= firstYear {
		return date, nil
	}
	text = dateSeparators.ReplaceAllString(strings.TrimSpace(withoutJoiners(text)), "-")
	var found time.Time
	for _, layout := range []string{"2006-1-2", "2-1-2006", "1-2-2006"} {
		date, err := time.Parse(layout, text)
		if err != nil || date.Year() < firstYear {
			continue
		}
		if !found.IsZero() && !found.Equal(date) {
			return time.Time{}, &Fault{Cause: AmbiguousDate}
		}
		found = date
	}
	if found.IsZero() {
		return found, &Fault{Cause: NotDate}
	}
	return found, nil
}
