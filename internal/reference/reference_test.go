package main

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

const root = "../.."

func TestGeneratedFilesAreCurrent(t *testing.T) {
	files, err := generate(root)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		got, err := os.ReadFile(filepath.Join(root, name))
		if err != nil || string(got) != want {
			t.Errorf("%s is stale; run scripts/generate", name)
		}
	}
}

func TestSettingWithoutADescriptionIsNamed(t *testing.T) {
	type inner struct {
		Bare        int `yaml:"bare"`
		OnlyDefault int `yaml:"only_default"`
	}
	type outer struct {
		Inner []inner `yaml:"inner"`
	}
	code := &source{comments: map[string]string{
		"main.outer.Inner": "Described.", "main.inner.OnlyDefault": "Default: `1`.",
	}}
	err := checkDescribed(code.sections("top", reflect.TypeFor[outer](), nil))
	for _, name := range []string{"inner.bare", "inner.only_default"} {
		if err == nil || !strings.Contains(err.Error(), name) || strings.Count(err.Error(), "\n") != 1 {
			t.Errorf("%s: %v", name, err)
		}
	}
}
