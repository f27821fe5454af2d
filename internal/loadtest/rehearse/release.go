package rehearse

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/room"
	"github.com/weir/weir/internal/room/line"
)

// takenTickets are all that people and bots were given, so that the rooms can have them back.
type takenTickets struct {
	mu      sync.Mutex
	numbers map[roomLine][]uint64
}

type roomLine struct {
	room string
	id   uint32
}

// note takes a wallet before and after a job.
func (t *takenTickets) note(before, after *wallet) {
	if after.ticket == before.ticket {
		return
	}
	cookie, held, _ := after.peek()
	if _, earlier, _ := before.peek(); held == earlier || held.Number == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.numbers == nil {
		t.numbers = map[roomLine][]uint64{}
	}
	from := roomLine{room: strings.TrimPrefix(cookie, room.CookiePrefix), id: held.Line}
	t.numbers[from] = append(t.numbers[from], held.Number)
}

// release frees the crowd's places and seats, and no real visitor's. It must follow the last job.
func (r *Result) release(ctx context.Context, o *Options, taken *takenTickets) {
	if len(taken.numbers) == 0 {
		return
	}
	const left = "The crowd may still hold places in the room, "
	api := cmp.Or(o.RoomAdmin, o.Admin)
	if api.URL == "" {
		r.warnf(left + "as giving them back needs the admin API. Reset the room before the next crowd comes.")
		return
	}
	// A node reports a poll at its next tick, which would make the ticket count again.
	time.Sleep(2 * line.TickEvery)
	for from, numbers := range taken.numbers {
		path := "/api/rooms/" + url.PathEscape(from.room) + "/release"
		for some := range slices.Chunk(numbers, line.MaxReleased) {
			err := admin.Client(api).Call(ctx, http.MethodPost, path, room.Release{Line: from.id, Numbers: some}, nil)
			if err != nil {
				r.warnf(left+"which could not be given back: %v. Reset the room before the next crowd comes.", err)
				return
			}
		}
	}
}
