package admin

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/weir/weir"
)

func TestABadBodyIsBlamedOnItsField(t *testing.T) {
	type change struct {
		Admit    *weir.Rate `json:"admit"`
		Capacity int        `json:"capacity"`
		Shadow   *bool      `json:"shadow"`
	}
	for body, want := range map[string]string{
		`{"capacity": 5, "admit": "fast"}`: "admit: ",
		`{"admit": []}`:                    "admit must be text",
		`{"capacity": 1.5}`:                "capacity must be a whole number",
		`{"shadow": "yes"}`:                "shadow must be true or false",
		`{"size": 1}`:                      "size: unknown field",
		`{"admit": `:                       "the body must be one JSON object",
	} {
		_, err := readBody[change](httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: %v", body, err)
		}
	}
}
