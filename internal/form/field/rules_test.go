package field

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestAnAgeIsTheWholeYearsOnItsDay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		// Around the end of February, in leap years and others.
		on := time.Date(2026+random.IntN(4), 2, 26+random.IntN(6), 0, 0, 0, 0, time.UTC)
		born := time.Date(2002+random.IntN(12), 2, 26+random.IntN(6), 0, 0, 0, 0, time.UTC)
		years := on.Year() - born.Year()
		if on.Format("0102") < born.Format("0102") {
			years--
		}
		f := Field{Type: Date, Age: &Age{On: on, Min: 18, Max: 21}}
		typed := born.Format(time.DateOnly)
		_, fault := f.Read(typed)
		earliest, latest := f.Range()
		isInRange := earliest <= typed && typed <= latest
		if want := 18 <= years && years <= 21; (fault == nil) != want || isInRange != want {
			t.Fatalf("born %s, on %s: %v, and the range is %s to %s", typed, on, fault, earliest, latest)
		}
	}
}

func TestOptionsThatDependOnAnother(t *testing.T) {
	wilaya := &Field{Name: "wilaya", Type: Choice, Options: provinces(t)}
	read := func(file string) (*Options, error) {
		return ReadOptions(strings.NewReader(file), Columns{ParentField: wilaya})
	}
	options, err := read("value;Wilaya;fr\na;1;Centre\nb;Alger;Centre\nc;16;Port\n")
	if err != nil {
		t.Fatal(err)
	}
	commune := Field{Type: Choice, Options: options, DependsOn: new(0)}
	for _, c := range []struct{ parent, typed, want string }{
		{"01", "a", "a"},
		{"01", "Centre", "a"},
		{"16", "centre", "b"},
		{"01", "c", "wrong parent"},
		{"01", "z", "not option"},
		{"01", "", "required"},
		{"31", " ", ""},
		{"", "a", "wrong parent"},
	} {
		got, fault := commune.ReadAmong([]string{c.parent}, c.typed)
		if fault != nil {
			got = fault.Error()
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
	for file, want := range map[string]string{
		"value,fr\na,A\n":            `a column called "wilaya"`,
		"value,wilaya\na,01\nb,99\n": `line 3: "99" is not an option of wilaya`,
		"value,wilaya\na,\n":         `line 2: "" is not`,
	} {
		if _, err := read(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTheQuickWayToTidyAgreesWithTheSlowOne(t *testing.T) {
	for a := range rune(0x700) {
		for _, b := range "aé\u0627\u064a\u0654\u0301 " {
			text := string([]rune{a, b, a})
			if isTidyWords(text) && tidy("\u200f"+text) != text {
				t.Fatalf("%+q is not tidy", text)
			}
		}
	}
}
