package room

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/room/line"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/language"
)

// maxMessage is in characters, for each language. Every waiting page fetches them all.
const maxMessage = 500

type rateChange struct {
	Admit *weir.Rate `json:"admit"`
}

func (room *Room) setRate(r *http.Request, change rateChange) (Report, error) {
	if change.Admit == nil {
		return Report{}, admin.Mistake(`send the new rate like {"admit": "300/1m"}`)
	}
	admin.Note(r, change.Admit.String())
	return room.changed("rate", room.Line.SetPace(PaceOf(*change.Admit, 0)))
}

// A settingsChange leaves alone a setting that it does not name. Null goes back to the file's value.
type settingsChange struct {
	Capacity json.RawMessage `json:"capacity"`
	Opens    json.RawMessage `json:"opens"`
	Closes   json.RawMessage `json:"closes"`
}

var settingNames = [...]string{line.Capacity: "capacity", line.Opens: "opens", line.Closes: "closes"}

func (room *Room) changeSettings(r *http.Request, request settingsChange) (Report, error) {
	given := [...]json.RawMessage{line.Capacity: request.Capacity, line.Opens: request.Opens, line.Closes: request.Closes}
	var changes []line.Change
	var notes []string
	for i, value := range given {
		if value == nil {
			continue
		}
		change, err := readChange(line.Setting(i), value, stage.View(r).Now())
		if err != nil {
			return Report{}, admin.Mistake("%s: %w", settingNames[i], err)
		}
		changes = append(changes, change)
		notes = append(notes, settingNames[i]+" "+room.describe(change))
	}
	if changes == nil {
		return Report{}, admin.Mistake(`send capacity, opens or closes, like {"capacity": 500}`)
	}
	admin.Note(r, strings.Join(notes, ", "))
	return room.changed("settings", room.Line.Change(changes...))
}

func readChange(setting line.Setting, value json.RawMessage, now time.Time) (change line.Change, err error) {
	change.Setting = setting
	switch {
	case string(value) == "null":
		change.Undo = true
	case setting == line.Capacity:
		change.Value, err = readCapacity(value)
	default:
		change.Value, err = readMoment(value, now)
	}
	return change, err
}

func readCapacity(value json.RawMessage) (capacity int64, err error) {
	if json.Unmarshal(value, &capacity) != nil || capacity < 1 || capacity > line.MaxCapacity {
		return 0, errors.New("it must be a whole number from 1 to 1,000,000; to let nobody in, pause the room")
	}
	return capacity, nil
}

// readMoment returns Unix milliseconds, or zero for none.
func readMoment(value json.RawMessage, now time.Time) (int64, error) {
	switch string(value) {
	case `"none"`:
		return 0, nil
	case `"now"`:
		return now.UnixMilli(), nil
	}
	var moment time.Time
	if json.Unmarshal(value, &moment) != nil || moment.Year() < 2000 || moment.Year() > 2200 {
		return 0, errors.New(`it must be a time like "2027-07-05T21:00:00+01:00", or "now", or "none"`)
	}
	return moment.UnixMilli(), nil
}

func (room *Room) describe(change line.Change) string {
	switch {
	case change.Undo:
		return "as in the file"
	case change.Setting == line.Capacity:
		return fmt.Sprint(change.Value)
	case change.Value == 0:
		return "none"
	}
	return room.timeOf(change.Value).Format(time.RFC3339)
}

type messageChange struct {
	// Message is one text for everyone, or one for each language.
	Message json.RawMessage `json:"message"`
}

func (room *Room) setMessage(_ *http.Request, request messageChange) (Report, error) {
	message, err := readMessage(request.Message)
	if err == nil {
		err = room.Site.Texts.Check(message)
	}
	if err != nil {
		return Report{}, admin.Mistake("message: %w", err)
	}
	return room.changed("message", room.announce(message))
}

func readMessage(value json.RawMessage) (language.Text, error) {
	var forEveryone string
	var byCode map[language.Code]string
	if json.Unmarshal(value, &forEveryone) == nil {
		byCode = map[language.Code]string{"": forEveryone}
	} else if json.Unmarshal(value, &byCode) != nil {
		return nil, errors.New(`it must be a text, or texts by language, like {"fr": "…", "en": "…"}`)
	}
	message := language.Text{}
	for code, text := range byCode {
		text = strings.TrimSpace(text)
		if utf8.RuneCountInString(text) > maxMessage {
			return nil, fmt.Errorf("it can have up to %d characters in each language", maxMessage)
		}
		if text != "" {
			message[code] = text
		}
	}
	if len(message) == 0 {
		return nil, errors.New("it is empty")
	}
	return message, nil
}
