package config

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/digits"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/schedule"
)

// Opening is when a form is open, and to whom. Its times are read by Schedule,
// as they may depend on the zone.
type Opening struct {
	// When submissions start: a day and an hour in `time_zone`, like `2027-07-05 21:00`, or a time with its offset.
	// Default: at once.
	Opens string `yaml:"opens"`
	// When submissions and corrections stop. Default: never.
	Closes string `yaml:"closes"`
	// The zone of times that have no offset, like Africa/Algiers. Pages show the times in it. Default: each time's own
	// offset.
	TimeZone *time.Location `yaml:"time_zone"`
	// Opens the form to groups in turn.
	Stagger *Stagger `yaml:"stagger"`
	// Either `arrival`, or `draw`, with which the page says that registering early gains nothing. Default: `arrival`.
	Order string `yaml:"order"`
}

// Stagger opens a form to its groups in turn: evenly over Days, or by Slots.
type Stagger struct {
	Source
	// A required choice, whose options are the groups, or a required digits field, whose last digit is.
	By string `yaml:"by"`
	// Shares the groups out evenly, in their order. One more share opens each day, at the hour of `opens`.
	Days int `yaml:"days"`
	// Each group's own time, instead of `days`. Every group needs a slot.
	Slots []Slot `yaml:"slots"`
}

// A Slot is when some groups may register.
type Slot struct {
	Source
	// The groups.
	Values []string `yaml:"values"`
	// When they may start.
	Opens string `yaml:"opens"`
	// When they must stop. Default: the form's closes.
	Closes string `yaml:"closes"`
}

// ByDraw reports whether the order of arrival gains nothing.
func (o Opening) ByDraw() bool { return o.Order == "draw" }

// ReadTime reads a time that has its offset or, given a zone, one that has none.
func ReadTime(text string, zone *time.Location) (time.Time, bool) {
	text = strings.Replace(strings.Join(strings.Fields(digits.ToASCII(text)), " "), " ", "T", 1)
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.Parse(layout+"Z07:00", strings.Replace(text, " ", "", 1)); err == nil {
			// Parse would put a time in the server's own zone if the offsets agree.
			_, offset := at.Zone()
			return at.In(cmp.Or(zone, time.FixedZone("", offset))), true
		}
		if at, err := time.ParseInLocation(layout, text, cmp.Or(zone, time.UTC)); err == nil && zone != nil {
			return at, true
		}
	}
	return time.Time{}, false
}

func (f *Form) checkOpening() error {
	if !slices.Contains([]string{"", "arrival", "draw"}, f.Order) {
		return f.Errorf("order", "it must be arrival or draw")
	}
	if _, err := f.window(f.Source, f.Opens, f.Closes, schedule.Window{}); err != nil || f.Stagger == nil {
		return err
	}
	s := f.Stagger
	if err := f.checkKnown(s.Source, "by", s.By); err != nil {
		return err
	}
	by := f.Fields[f.Index(s.By)]
	switch {
	case by.Optional || (by.Type != field.Choice && by.Type != field.Digits):
		return s.Errorf("by", "name a required field of type choice, or of type digits for its last digit")
	case by.When != nil || by.Has("depends_on"):
		return s.Errorf("by", "the field %q depends on another; name one that everyone answers alike", s.By)
	case s.Has("days") == (len(s.Slots) > 0):
		return s.Errorf("", "stagger needs either days or slots")
	case s.Has("days") && f.Opens == "":
		return s.Errorf("days", "they count from the form's opens, which is missing")
	}
	return nil
}

// window reads a window that lies within another, whose ends are its defaults.
func (f *Form) window(at Source, opens, closes string, within schedule.Window) (w schedule.Window, err error) {
	read := func(setting, text string, otherwise time.Time) time.Time {
		if text == "" {
			return otherwise
		}
		moment, ok := ReadTime(text, f.TimeZone)
		if !ok && err == nil {
			err = at.Errorf(setting, "%q needs a day, an hour and a zone; write it like 2027-07-05T21:00:00+01:00, "+
				"or like 2027-07-05 21:00 with time_zone: Africa/Algiers on the form", text)
		}
		return moment
	}
	w = schedule.Window{Opens: read("opens", opens, within.Opens), Closes: read("closes", closes, within.Closes)}
	switch {
	case err != nil:
	case w.Late(w.Opens):
		err = at.Errorf("closes", "it is not after opens")
	case within.Early(w.Opens) || (!within.Closes.IsZero() && w.Closes.After(within.Closes)):
		err = at.Errorf("", "this slot is outside the form's own opens and closes")
	}
	return w, err
}

// Schedule returns the form's schedule, given its fields with their options.
func (f *Form) Schedule(fields []field.Field) (s schedule.Schedule, err error) {
	if s.Window, err = f.window(f.Source, f.Opens, f.Closes, schedule.Window{}); err != nil || f.Stagger == nil {
		return s, err
	}
	stagger := f.Stagger
	kind := f.Fields[f.Index(stagger.By)].Type
	by := slices.IndexFunc(fields, func(by field.Field) bool { return by.Name == stagger.By && by.Type == kind })
	if by < 0 {
		return s, stagger.Errorf("by", "the running form has no such field; a change of fields needs a restart")
	}
	s.By = &fields[by]
	groups := schedule.Groups(s.By)
	if !stagger.Has("days") {
		s.Slots, err = f.slots(s, groups)
		return s, err
	}
	if stagger.Days < 1 || stagger.Days > len(groups) {
		return s, stagger.Errorf("days", "it must be from 1 to %d, the number of groups", len(groups))
	}
	s.Slots = schedule.OverDays(s.Window, groups, stagger.Days)
	if s.Late(s.Slots[stagger.Days-1].Opens) {
		return s, stagger.Errorf("days", "the form closes before the last group's day")
	}
	return s, nil
}

func (f *Form) slots(s schedule.Schedule, unplaced []string) (slots []schedule.Slot, err error) {
	for _, given := range f.Stagger.Slots {
		var slot schedule.Slot
		if slot.Window, err = f.window(given.Source, given.Opens, given.Closes, s.Window); err != nil {
			return nil, err
		}
		if len(given.Values) == 0 || slot.Opens.IsZero() {
			return nil, given.Errorf("", "a slot needs values and opens")
		}
		for _, value := range given.Values {
			group, ok := schedule.ReadGroup(s.By, value)
			place := slices.Index(unplaced, group)
			switch {
			case !ok || (s.By.Type == field.Digits && len([]rune(value)) > 1):
				return nil, given.Errorf("values", "%q is not an option, or a single last digit, of %s", value, s.By.Name)
			case place < 0:
				return nil, given.Errorf("values", "%q is already in a slot", value)
			}
			slot.Groups = append(slot.Groups, group)
			unplaced = slices.Delete(unplaced, place, place+1)
		}
		slots = append(slots, slot)
	}
	if len(unplaced) > 0 {
		return nil, f.Stagger.Errorf("slots", "these are in no slot: %s", strings.Join(unplaced, ", "))
	}
	return slots, nil
}
