package room

import (
	"net/http"

	"github.com/weir/weir/internal/room/line"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/language"
	"github.com/weir/weir/internal/web/reply"
)

// statusDocument is "now serving": the same for everyone, so a CDN can answer it. It holds
// all that a page needs to show the news, or news would bring a whole crowd to ask for its turn.
type statusDocument struct {
	State        line.Phase               `json:"state"`
	Line         uint32                   `json:"line"`
	Serving      uint64                   `json:"serving"`
	Called       uint64                   `json:"called"`
	Turn         uint64                   `json:"turn"`
	Near         uint64                   `json:"near"`
	Speed        line.Speed               `json:"speed"`
	WatchSeconds int64                    `json:"watch_seconds"`
	Message      map[language.Code]string `json:"message,omitempty"`
	// Ending is set once the line has ended.
	Ending map[language.Code]ending `json:"ending,omitempty"`
}

type ending struct {
	Title  string `json:"title"`
	Detail string `json:"detail"`
}

func (room *Room) serveStatus(out *stage.Outcome) {
	s := room.Line.Status()
	out.Header.Set("Cache-Control", "public, max-age=2")
	reply.AllowAnyOrigin(&out.Header)
	reply.FillJSON(out, http.StatusOK, reply.Encode(statusDocument{
		State: s.Phase, Line: s.Line, Serving: s.Serving, Called: s.Called, Turn: s.Turn, Near: s.Near, Speed: s.Speed,
		WatchSeconds: reply.Seconds(room.watchEvery()), Message: room.news().messages,
		Ending: room.replies.endings[s.Phase],
	}))
}
