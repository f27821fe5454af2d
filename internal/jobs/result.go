package jobs

import (
	"strconv"

	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/web/language"
)

// resultWords tells a draw's result. A Text fills in the rest of the placeholders.
func resultWords(in *language.Language, result registry.Result) string {
	deadline := result.AcceptBy.Format("2006-01-02 15:04 (UTC-07:00)")
	if in.IsRightToLeft() {
		deadline = "\u200e" + deadline + "\u200e" // or the date's parts would be shown in reverse
	}
	return in.Say("sms.result."+result.Wording(), "place", strconv.Itoa(result.ReservePlace), "time", deadline)
}
