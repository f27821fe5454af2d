package room

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/weir/weir/internal/room/line"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/testenv"
)

func TestOtherFeaturesSeeOnePassFromJoiningToLeaving(t *testing.T) {
	g := newGate(t, stoppedStore(new(time.Now())), nil)
	began := time.Now().Truncate(time.Millisecond)
	rooms := Rooms{g.Room}
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	if _, found := rooms.TicketOf(stage.View(r)); found {
		t.Error("a newcomer has a ticket")
	}
	r.Header.Set(TicketHeader, g.get("192.0.2.1", "/").Header().Get(TicketHeader))
	waiting, _ := rooms.TicketOf(stage.View(r))
	if live, _ := rooms.LiveTicketOf(stage.View(r)); live != waiting || waiting.Key == "" || waiting.Joined.Before(began) {
		t.Errorf("%+v, and while alive %+v", waiting, live)
	}

	if err := g.Line.SetPace(line.Pace{PerSecond: 1000, Burst: 10}); err != nil {
		t.Fatal(err)
	}
	var inside Pass
	site := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handed := stage.HandedTo(r).Pass; handed.Key != "" {
			inside = Pass{Key: handed.Room + "." + handed.Key, Joined: handed.Joined}
		}
		w.Header().Set(SessionHeader, "end")
	})
	toSite := stage.Func(func(_ *stage.Request, out *stage.Outcome) { out.Serve(site) })
	handler := stage.Handler(stage.NewSequence(rooms, toSite), nil)
	testenv.Eventually(t, "the visitor goes in", func() bool {
		g.Line.Tick()
		handler.ServeHTTP(httptest.NewRecorder(), r)
		return inside.Key != ""
	})
	if _, alive := rooms.LiveTicketOf(stage.View(r)); inside != waiting || alive {
		t.Errorf("%+v became %+v, and is alive after leaving: %v", waiting, inside, alive)
	}
}
