package weir_test

import (
	"os/exec"
	"strings"
	"testing"
)

func TestLibraryPullsInNoBackEnd(t *testing.T) {
	output, err := exec.Command("go", "list", "-deps", ".", "./httplimit").Output()
	if err != nil || !strings.Contains(string(output), "net/http\n") {
		t.Fatalf("go list: %v", err)
	}
	for _, heavy := range []string{"redis", "database/sql", "sqlite", "pgx", "prometheus", "yaml", "jwt", "internal/config"} {
		if strings.Contains(string(output), heavy) {
			t.Errorf("weir or httplimit depends on %s", heavy)
		}
	}
}
