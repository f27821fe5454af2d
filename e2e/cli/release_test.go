package cli_test

import (
	"net/http"
	"os/exec"
	"testing"

	"github.com/weir/weir/e2e"
)

func TestARehearsalGivesBackItsPlacesAndNobodyElses(t *testing.T) {
	t.Parallel()
	w := e2e.StartGateway(t, e2e.AnswerOK, "rooms: [{name: sale, admit: 1000/1s, capacity: 3}]")
	visitor := e2e.Get(w.URL).Want(t, http.StatusOK).Header.Get("Set-Cookie")
	room := func() e2e.Reply {
		return e2e.Get(w.AdminURL+"/api/rooms/sale", "Authorization", "Bearer "+e2e.AdminToken)
	}

	args := []string{"rehearse", w.URL, "-c", w.ConfigPath(), "--people", "20", "--over", "100ms", "--time-limit", "2s"}
	output, err := exec.Command(e2e.WeirBinary(t), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	e2e.Equal(t, "those let in, and still inside", room().Get("[admitted,inside]").Raw, "[3,1]")
	e2e.Get(w.URL, "Cookie", visitor).Want(t, http.StatusOK)
	e2e.Equal(t, "all who were let in, once the visitor has come back", room().Field("admitted"), "3")
}
