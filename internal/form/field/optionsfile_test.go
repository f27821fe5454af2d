package field

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/web/language"
	"github.com/weir/weir/internal/yamlfile"
)

func TestOptionsFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "[{01 map[ar:أدرار fr:Adrar] } {16 map[fr:Alger] }]"
	for file, want := range map[string]string{
		"value,fr,ar\n01,Adrar,أدرار\n16,Alger,\n":                                          clean,
		"\ufeffProvinces\r\n\r\nAR;Value;FR;\r\n\u200fأدرار;٠١; Adrar ;\r\n;;\r\n;16;Alger": clean,
		"code,name_fr,name_ar,population\n01,Adrar,أدرار,5\n16,Alger,,6\n":                  clean,
		"value\na\nb\n":                          "[{a map[] } {b map[] }]",
		"01,Adrar\n":                             `needs a column called "value"`,
		"value,fr\n":                             "no options",
		"value,nom\n01,Adrar\n":                  "holds labels",
		"value,fr\n01,Adrar\n01,Chlef\n":         `line 3: the option "01" is listed twice`,
		"value,fr\n01,Adrar\n\nSource: a list\n": "line 4: the option \"Source: a list\" has no label",
	} {
		options, err := ReadOptions(strings.NewReader(file), Columns{})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(options.List)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", file, got, want)
		}
	}
}

const communes = `Communes;;;;
ID;Commune Name;commune_name_ascii;Wilaya;wilaya_ar
0101;أدرار;Adrar;Adrar;أدرار
0215;الحمادية;El Hamadia;Chlef;الشلف
3407;الحمادية;El Hamadia;Bordj;البرج
3408;العش;El Ach;Bordj;البرج
3409;العاش;El Ach;Bordj;البرج
`

func TestErrorsListTheColumnsFound(t *testing.T) {
	for want, named := range map[string]Columns{
		`called "value", and its columns are ["ID" "Commune Name" "commune_name_ascii" "Wilaya" "wilaya_ar"]`: {},
		`none of the columns ["id" "commune_name"`:                                                            {Value: "id"},
		`no column is called "nom"; the columns are ["id" "commune_name"`: {
			Value: "id", Labels: language.Text{"fr": "nom"},
		},
	} {
		if _, err := ReadOptions(strings.NewReader(communes), named); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOptionsThatShareALabelAreToldApart(t *testing.T) {
	options, err := ReadOptions(strings.NewReader(communes), Columns{
		Value:  "Id",
		Labels: language.Text{"ar": "commune name", "fr": "commune_name_ascii"},
		Groups: language.Text{"ar": "wilaya_ar", "fr": "wilaya"},
	})
	if err != nil {
		t.Fatal(err)
	}
	choice := Field{Type: Choice, Options: options}
	for code, want := range map[language.Code]string{
		"en": "Adrar, El Hamadia (Chlef), El Hamadia (Bordj), El Ach (3408), El Ach (3409)",
		"ar": "أدرار, الحمادية (الشلف), الحمادية (البرج), العش, العاش",
	} {
		var labels []string
		for _, option := range options.List {
			label := options.Label(option.Value, code)
			labels = append(labels, label)
			if value, fault := choice.Read(label); value != option.Value {
				t.Errorf("%s reads as %q, %v", label, value, fault)
			}
		}
		if got := strings.Join(labels, ", "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if value, fault := choice.Read("El Hamadia"); fault == nil {
		t.Errorf("a shared label was taken for %s", value)
	}
}

func TestAnAddedLanguageHasItsColumn(t *testing.T) {
	spanish := weir.Must(yamlfile.Parse("es.yaml", "language.name: Español\nlanguage.direction: ltr\n"))
	texts, err := language.New(language.English, map[language.Code]yamlfile.Document{"es": spanish})
	if err != nil {
		t.Fatal(err)
	}
	for _, header := range []string{"es", "name_es", "Español"} {
		file := strings.NewReader("code,fr," + header + "\n16,Alger,Argel\n35,Autre,Otra\n36,Encore,Otra\n")
		options, err := ReadOptions(file, Columns{Texts: texts})
		if err != nil {
			t.Fatal(err)
		}
		got := options.Label("16", "es") + ", " + options.Label("35", "es") + ", " + options.Label("35", "fr")
		if value, _ := options.read("Otra (36)"); got != "Argel, Otra (35), Autre" || value != "36" {
			t.Errorf("%s: got %s, and read %q", header, got, value)
		}
	}
}
