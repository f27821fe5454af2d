package rehearse

import (
	"regexp"
	"sync"
)

var codeInText = regexp.MustCompile(`(?:^|[^\w/-])(\d{6})(?:[^\w-]|$)`)

// An inbox gives each SMS to the person whose number it is for.
type inbox struct {
	mu      sync.Mutex
	people  map[string]int32
	codes   map[int32]string
	waiting map[int32]func()
}

func newInbox() *inbox {
	return &inbox{people: map[string]int32{}, codes: map[int32]string{}, waiting: map[int32]func(){}}
}

func (in *inbox) expect(number string, person int32) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.people[number] = person
}

// deliver ignores a message without a code, or to nobody who is expected.
func (in *inbox) deliver(number, text string) {
	found := codeInText.FindStringSubmatch(text)
	in.mu.Lock()
	person, known := in.people[number]
	if known && found != nil {
		in.codes[person] = string([]byte(found[1])) // a copy, which does not keep the text
	}
	in.mu.Unlock()
	if known && found != nil {
		in.stopWaiting(person)
	}
}

func (in *inbox) codeOf(person int32) string {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.codes[person]
}

// await reports whether a person has a code. If not, it calls arrived once, when one comes or at stopWaiting.
func (in *inbox) await(person int32, arrived func()) (hasCode bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.codes[person] != "" {
		return true
	}
	in.waiting[person] = arrived
	return false
}

func (in *inbox) stopWaiting(person int32) {
	in.mu.Lock()
	arrived := in.waiting[person]
	delete(in.waiting, person)
	in.mu.Unlock()
	if arrived != nil {
		arrived()
	}
}
