package admin_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
)

func TestTheSimulatorsPageAndCommandAgree(t *testing.T) {
	t.Parallel()
	w := e2e.StartWeir(t, startOrigin(t))
	for with, switchedOn := range map[string]string{"room,cdn": `["room", "cdn"]`, "none": `[]`} {
		command := exec.Command(e2e.WeirBinary(t), "simulate", "--people", "300", "--capacity", "0.5", "--with", with)
		printed := strings.Join(strings.Fields(string(weir.Must(command.Output()))), " ")
		body := fmt.Sprintf(`{"people": 300, "capacity": 0.5, "defences": %s}`, switchedOn)
		page := operate(t, w, "POST /api/simulate", body, http.StatusOK)
		e2e.Contains(t, printed, page.Field("headline"), "of 300 people")
		cells := page.Get("sections.#.rows|@flatten:{\"deep\":true}").Array()
		if len(cells) == 0 {
			t.Fatalf("the page has no figures: %s", page.Text)
		}
		for _, cell := range cells {
			e2e.Contains(t, printed, cell.String())
		}
	}
}
