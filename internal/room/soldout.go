package room

import (
	"strings"

	"github.com/weir/weir/internal/stage"
)

// RoomHeader, in the upstream's reply, ends the line if it says "sold-out".
const RoomHeader = "Weir-Room"

// obey takes any RoomHeader out of a reply, and does what it says.
func (room *Room) obey(header *stage.Header) {
	if !header.Has(RoomHeader) {
		return
	}
	switch {
	case !strings.EqualFold(header.Get(RoomHeader), "sold-out"):
		room.Log.Warn("the upstream's "+RoomHeader+" header is ignored: it can only say sold-out", "room", room.Name)
	case !room.Line.Status().SoldOut:
		room.Log.Info("the upstream says that the room is sold out", "room", room.Name)
		room.Line.SellOutSoon()
	}
	header.Del(RoomHeader)
}

// A bypass watches the reply to a request that did not have to queue, since a payment's webhook may sell the last item.
type bypass struct{ room *Room }

func (b bypass) BeforeHeader(_ int, header *stage.Header) { b.room.obey(header) }

func (bypass) Refund() {}

func (bypass) End(bool) {}
