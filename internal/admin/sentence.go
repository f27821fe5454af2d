package admin

import (
	"net/url"
	"regexp"
	"strings"
)

const (
	referenceSlot = "{reference}"
	maxPathValue  = 100
	// maxNamedReferences keeps a sentence readable. Its entry lists them all.
	maxNamedReferences = 3
)

// slot matches "{room}" in an Action, together with a "the room " before it.
var slot = regexp.MustCompile(`(?:the (\w+) )?\{(\w+)\}`)

// sentence tells of a call. A slot without a value reads as "a room" in place of "the room sale".
func sentence(who, action string, values map[string]string, done bool) string {
	verb, rest, _ := strings.Cut(action, " ")
	plain, past, differs := strings.Cut(verb, "/")
	switch {
	case !done:
		verb = "tried to " + plain
	case differs:
		verb = past
	}
	rest = slot.ReplaceAllStringFunc(rest, func(text string) string {
		parts := slot.FindStringSubmatch(text)
		noun, name := parts[1], parts[2]
		if values[name] != "" {
			return strings.Replace(text, "{"+name+"}", values[name], 1)
		}
		if noun == "" {
			noun = name
		}
		if strings.ContainsAny(noun[:1], "aeiouAEIOU") {
			return "an " + noun
		}
		return "a " + noun
	})
	return strings.TrimSpace(who+" "+verb+" "+rest) + "."
}

func listReferences(references []string) string {
	if len(references) > maxNamedReferences {
		return strings.Join(references[:maxNamedReferences], ", ") + " and others"
	}
	return strings.Join(references, ", ")
}

// pathValues returns what a call such as "GET /api/rooms/sale" has in each of its pattern's slots.
func pathValues(pattern, call string) map[string]string {
	values := map[string]string{}
	slots, segments := strings.Split(pattern, "/"), strings.Split(call, "/")
	if len(slots) != len(segments) {
		return values
	}
	for i, text := range slots {
		value, err := url.PathUnescape(segments[i])
		if strings.HasPrefix(text, "{") && err == nil && len(value) <= maxPathValue {
			values[strings.Trim(text, "{}")] = value
		}
	}
	return values
}

// fillPattern leaves the slots that have no value as they are.
func fillPattern(pattern string, values map[string]string) string {
	segments := strings.Split(pattern, "/")
	for i, text := range segments {
		value := values[strings.Trim(text, "{}")]
		if strings.HasPrefix(text, "{") && value != "" {
			segments[i] = url.PathEscape(value)
		}
	}
	return strings.Join(segments, "/")
}
