package rules

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/stage"
)

// With fewer matchers and patterns than this, trying each is quicker than looking any up.
const minIndexed = 8

// A matchSet finds which of many matchers choose a request, in time that follows
// the depth of its host and path. They are all loose, or all strict.
type matchSet struct {
	matchers []*Matcher
	// anyHost is nil if there is no index. bySuffix has "*.example.org" without its star.
	anyHost          *pathTree
	byHost, bySuffix map[string]*pathTree
	longestSuffix    int
	// asksMore is true of each matcher that looks at more than the host and the path.
	asksMore []bool
}

// A pathTree files patterns by their segments, with one branch for all wildcards.
type pathTree struct {
	named    map[string]*pathTree
	wildcard *pathTree
	ending   []filed
	anyPath  []int // at the root, the matchers that have no pattern
}

type filed struct {
	matcher int
	// pattern is nil if it has no wildcard but at its end, so that a path that comes this far needs no second look.
	pattern *pathPattern
	subtree bool
}

func newFiled(matcher int, pattern *pathPattern) filed {
	f := filed{matcher: matcher, subtree: pattern.subtree}
	if slices.ContainsFunc(pattern.segments, func(segment glob) bool { return len(segment) > 1 }) {
		f.pattern = pattern
	}
	return f
}

// matches takes a path that has led to this pattern's branch, and what is left of it there.
func (f filed) matches(whole, rest string) bool {
	if f.pattern != nil {
		return f.pattern.matches(whole)
	}
	return rest == "" || f.subtree
}

func newMatchSet(matchers []*Matcher) matchSet {
	s := matchSet{matchers: matchers}
	size := 0
	for _, m := range matchers {
		size += max(len(m.paths), len(m.hosts), 1)
	}
	if size < minIndexed {
		return s
	}
	s.anyHost = &pathTree{}
	for i, m := range matchers {
		s.asksMore = append(s.asksMore, len(m.methods) > 0 || len(m.headers) > 0 || m.preflight)
		if len(m.hosts) == 0 {
			s.anyHost.file(i, m)
		}
		for _, host := range m.hosts {
			if suffix, wild := strings.CutPrefix(host, "*"); wild {
				branch(&s.bySuffix, suffix).file(i, m)
				s.longestSuffix = max(s.longestSuffix, len(suffix))
			} else {
				branch(&s.byHost, host).file(i, m)
			}
		}
	}
	return s
}

func branch(trees *map[string]*pathTree, name string) *pathTree {
	if *trees == nil {
		*trees = map[string]*pathTree{}
	}
	if (*trees)[name] == nil {
		(*trees)[name] = &pathTree{}
	}
	return (*trees)[name]
}

func (t *pathTree) file(index int, m *Matcher) {
	if len(m.paths) == 0 {
		t.anyPath = append(t.anyPath, index)
	}
	for i := range m.paths {
		node := t
		for _, segment := range m.paths[i].segments {
			if len(segment) == 1 {
				node = branch(&node.named, segment[0])
				continue
			}
			if node.wildcard == nil {
				node.wildcard = &pathTree{}
			}
			node = node.wildcard
		}
		node.ending = append(node.ending, newFiled(index, &m.paths[i]))
	}
}

// matching returns the indexes of those that match, in order, using buffer's memory.
func (s *matchSet) matching(r *stage.Request, path *requestPath, buffer []int) []int {
	found := buffer[:0]
	if s.anyHost == nil {
		for i, m := range s.matchers {
			if m.matches(r, path) {
				found = append(found, i)
			}
		}
		return found
	}
	spellings := path.readings(r.URL, s.matchers[0].strict)
	found = s.anyHost.find(spellings, found)
	if s.byHost != nil || s.bySuffix != nil {
		host := hostName(r.Host)
		found = s.byHost[host].find(spellings, found)
		for i := max(len(host)-s.longestSuffix, 0); s.bySuffix != nil && i <= len(host); i++ {
			found = s.bySuffix[host[i:]].find(spellings, found)
		}
	}
	slices.Sort(found)
	failsRest := func(i int) bool { return s.asksMore[i] && !s.matchers[i].matchesRest(r) }
	return slices.DeleteFunc(slices.Compact(found), failsRest)
}

func (s *matchSet) matchesAny(r *stage.Request, path *requestPath) bool {
	var buffer [minIndexed]int
	return len(s.matchers) > 0 && len(s.matching(r, path, buffer[:])) > 0
}

func (t *pathTree) find(spellings []string, found []int) []int {
	if t == nil {
		return found
	}
	for _, spelling := range spellings {
		found = t.descend(spelling, spelling, found)
	}
	return append(found, t.anyPath...)
}

func (t *pathTree) descend(whole, rest string, found []int) []int {
	if t == nil {
		return found
	}
	for _, f := range t.ending {
		if f.matches(whole, rest) {
			found = append(found, f.matcher)
		}
	}
	if rest == "" {
		return found
	}
	segment, rest := cutSegment(rest)
	return t.wildcard.descend(whole, rest, t.named[segment].descend(whole, rest, found))
}
