package httplimit

import (
	"slices"
	"strings"
)

// With fewer rules than this, trying each is quicker than looking any up.
const minIndexedRules = 8

// ruleIndex finds the rules that a path could match, in time that follows the
// path's depth and not the number of rules.
type ruleIndex struct {
	// byFolder lists rules under the whole segments that their patterns start with.
	byFolder map[string][]int
	longest  int
	// always are the rules that no folder narrows down.
	always []int
}

func newRuleIndex(rules []*rule) ruleIndex {
	index := ruleIndex{byFolder: map[string][]int{}}
	for i, r := range rules {
		if len(rules) < minIndexedRules || len(r.matcher.paths) == 0 {
			index.always = append(index.always, i)
			continue
		}
		for _, pattern := range r.matcher.paths {
			folder := pattern.literal
			if pattern.kind == wildcards {
				folder = folder[:strings.LastIndexByte(folder, '/')]
			}
			index.byFolder[folder], index.longest = append(index.byFolder[folder], i), max(index.longest, len(folder))
		}
	}
	return index
}

// candidates returns the rules' indexes in order. It may use the visit's memory.
func (index *ruleIndex) candidates(v *visit) []int {
	if len(index.byFolder) == 0 {
		return index.always
	}
	if v.path.count == 0 {
		v.path.read(v.request.URL)
	}
	found := append(v.candidates[:0], index.always...)
	for _, spelling := range v.path.spellings[:v.path.count] {
		for end := range min(len(spelling), index.longest) + 1 {
			if end == len(spelling) || spelling[end] == '/' {
				found = append(found, index.byFolder[spelling[:end]]...)
			}
		}
	}
	slices.Sort(found)
	v.candidates = slices.Compact(found)
	return v.candidates
}
