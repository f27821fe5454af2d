package docs_test

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/weir/weir/internal/form/view"
)

func TestVisitorsAPIIsWholeAndDescribesRealReceipts(t *testing.T) {
	t.Parallel()
	text := read("../../deploy/visitors.openapi.yaml")
	var api struct {
		Components map[string]map[string]struct{ Properties map[string]yaml.RawMessage }
	}
	if err := yaml.Unmarshal([]byte(text), &api); err != nil {
		t.Fatal(err)
	}
	for _, link := range regexp.MustCompile(`#/components/(\w+)/(\w+)`).FindAllStringSubmatch(text, -1) {
		if _, found := api.Components[link[1]][link[2]]; !found {
			t.Errorf("%s leads nowhere", link[0])
		}
	}

	described := api.Components["schemas"]["Receipt"].Properties
	for _, field := range reflect.VisibleFields(reflect.TypeFor[view.Receipt]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		if _, found := described[name]; !found {
			t.Errorf("a receipt's %q is not described", name)
		}
		delete(described, name)
	}
	for name := range described {
		t.Errorf("a receipt has no %q", name)
	}
}
