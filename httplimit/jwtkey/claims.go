package jwtkey

import (
	"encoding/json"
	"strings"
)

// claimValues returns a claim's text or number, or those in its list. Claims are often
// named by a URL, so any dot may be part of a name or lead into an object.
func claimValues(claims map[string]any, name string) []string {
	values := appendValues(nil, claims[name])
	for dot := strings.LastIndexByte(name, '.'); dot >= 0 && values == nil; dot = strings.LastIndexByte(name[:dot], '.') {
		if object, isObject := claims[name[:dot]].(map[string]any); isObject {
			values = claimValues(object, name[dot+1:])
		}
	}
	return values
}

func appendValues(values []string, claim any) []string {
	switch claim := claim.(type) {
	case string:
		if claim != "" {
			values = append(values, claim)
		}
	case json.Number:
		values = append(values, claim.String())
	case []any:
		for _, item := range claim {
			values = appendValues(values, item)
		}
	}
	return values
}
