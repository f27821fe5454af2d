package room_test

import (
	"net/http"
	"testing"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/room"
)

func TestAWebhookThatBypassesTheRoomCanSellItOut(t *testing.T) {
	t.Parallel()
	s := startSite(t, "admit: 0, bypass: /last-one")
	waiting := s.arrive(1)[0]
	if sold := s.visitor().expectIn("POST", "/last-one"); sold.Header.Get(room.RoomHeader) != "" {
		t.Errorf("the upstream's order reached the caller: %v", sold)
	}
	waiting.awaitState("sold_out")
}

func TestARequestWithoutItsKeyTakesNoSeat(t *testing.T) {
	t.Parallel()
	s := startSite(t, "capacity: 1", "api_keys: {required: true}", "limits: [{name: api, key: api-key, rate: 9/1h}]")
	issued := e2e.MustSend(t, "POST", s.AdminURL+"/api/keys", `{"account": "acme"}`,
		"Authorization", "Bearer "+e2e.AdminToken)
	key := issued.Field("key")
	e2e.Get(s.URL).Want(t, http.StatusUnauthorized, "needs an API key")
	e2e.Get(s.URL, "X-API-Key", key).Want(t, http.StatusOK)
	e2e.Get(s.URL, "X-API-Key", "unknown").Want(t, http.StatusUnauthorized, "not known")
	s.visitor().expectPlace(2, "X-API-Key", key)
}
