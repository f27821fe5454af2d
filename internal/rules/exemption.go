package rules

import "github.com/weir/weir/internal/stage"

// Exemption returns the test for a list of exemptions that is not an Engine's, or nil if the list is empty.
func Exemption(matches []Match) (func(*stage.Request) bool, error) {
	set, err := compileExemptions(matches)
	if err != nil || len(matches) == 0 {
		return nil, err
	}
	return func(r *stage.Request) bool { return set.matchesAny(r, &requestPath{}) }, nil
}
