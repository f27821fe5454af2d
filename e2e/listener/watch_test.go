package listener_test

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

func TestAnEditMadeWhileWaitingToTakeOverIsWatched(t *testing.T) {
	t.Parallel()
	upstream := "upstream: " + e2e.StartOrigin(t, e2e.AnswerOK)
	w := e2e.StartWeir(t, upstream)
	old := w.Process
	w.Process = testenv.Start(t, e2e.WeirBinary(t), "serve", "--watch", "-c", w.ConfigPath())
	awaitLog(t, w.Process, "another weir has the address")
	w.WriteConfig(t, upstream+"\ndeny: [127.0.0.1]")
	old.Signal(syscall.SIGTERM)
	awaitLog(t, w.Process, "reloaded")
	e2e.Get(w.URL).Want(t, http.StatusForbidden)
}
