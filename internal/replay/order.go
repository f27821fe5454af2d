package replay

import (
	"cmp"
	"errors"
	"io"
	"slices"
)

const (
	// Servers log a request when it ends, so a line may come this many seconds late.
	lateSeconds = 60
	// maxHeldLines bounds the lines that wait for stragglers.
	maxHeldLines = 200_000
)

// orderer holds a minute of lines, by the second, and passes them on in order.
type orderer struct {
	seconds []second // earliest first
	held    int
	play    func(*entry)
	spare   []entry
}

type second struct {
	unix    int64
	entries []entry
}

// merge reads the logs side by side, so they may overlap or come in any order.
func (o *orderer) merge(sources []*source) error {
	var live []*source
	for _, s := range sources {
		if err := s.advance(); err == nil {
			live = append(live, s)
		} else if !errors.Is(err, io.EOF) {
			return err
		}
	}
	for len(live) > 0 {
		first := 0
		for i, s := range live {
			if s.head.at < live[first].head.at {
				first = i
			}
		}
		o.add(&live[first].head)
		if err := live[first].advance(); errors.Is(err, io.EOF) {
			live = slices.Delete(live, first, first+1)
		} else if err != nil {
			return err
		}
	}
	for len(o.seconds) > 0 {
		o.releaseEarliest()
	}
	return nil
}

func (o *orderer) add(e *entry) {
	unix := e.at / 1e6
	i, found := slices.BinarySearchFunc(o.seconds, unix, func(s second, unix int64) int { return cmp.Compare(s.unix, unix) })
	if !found {
		o.seconds, o.spare = slices.Insert(o.seconds, i, second{unix: unix, entries: o.spare}), nil
	}
	o.seconds[i].entries = append(o.seconds[i].entries, *e)
	for o.held++; o.held > maxHeldLines || (len(o.seconds) > 0 && o.seconds[0].unix < unix-lateSeconds); {
		o.releaseEarliest()
	}
}

func (o *orderer) releaseEarliest() {
	entries := o.seconds[0].entries
	o.seconds, o.held = o.seconds[1:], o.held-len(entries)
	for i := 1; i < len(entries); i++ {
		if entries[i].at < entries[i-1].at {
			slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.at, b.at) })
			break
		}
	}
	for i := range entries {
		o.play(&entries[i])
	}
	clear(entries)
	o.spare = entries[:0]
}
