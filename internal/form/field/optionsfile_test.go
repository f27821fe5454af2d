package field

import (
	"fmt"
	"strings"
	"testing"
)

func TestOptionsFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "[{01 map[ar:أدرار fr:Adrar]} {16 map[fr:Alger]}]"
	for file, want := range map[string]string{
		"value,fr,ar\n01,Adrar,أدرار\n16,Alger,\n":                                          clean,
		"\ufeffProvinces\r\n\r\nAR;Value;FR;\r\n\u200fأدرار;٠١; Adrar ;\r\n;;\r\n;16;Alger": clean,
		"code,name_fr,name_ar,population\n01,Adrar,أدرار,5\n16,Alger,,6\n":                  clean,
		"value\na\nb\n":                          "[{a map[]} {b map[]}]",
		"01,Adrar\n":                             `needs a column called "value"`,
		"value,fr\n":                             "no options",
		"value,nom\n01,Adrar\n":                  "holds labels",
		"value,fr\n01,Adrar\n01,Chlef\n":         `line 3: the option "01" is listed twice`,
		"value,fr\n01,Adrar\n\nSource: a list\n": "line 4: the option \"Source: a list\" has no label",
	} {
		options, err := ReadOptions(strings.NewReader(file))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(options.List)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", file, got, want)
		}
	}
}
