package field

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/nyaruka/phonenumbers"
	"pgregory.net/rapid"

	"github.com/weir/weir/internal/web/language"
)

func provinces(t testing.TB) *Options {
	options := &Options{}
	for _, option := range []Option{
		{Value: "01", Labels: language.Text{"fr": "Adrar", "ar": "أدرار"}},
		{Value: "16", Labels: language.Text{"fr": "Alger", "en": "Twin"}},
		{Value: "31", Labels: language.Text{"fr": "Oran", "en": "Twin"}},
	} {
		if err := options.Add(option); err != nil {
			t.Fatal(err)
		}
	}
	return options
}

func TestRead(t *testing.T) {
	for _, group := range []struct {
		field Field
		want  map[string][]string // a value, or "!" and a fault, with its spellings
	}{
		{Field{Type: Text, MaxLength: 12}, map[string][]string{
			"Zoé Ben 3":    {"Zoé Ben 3", "  Zoe\u0301\u00a0\t Ben\r\n٣ ", "\ufeff\u200fZoé Ben\x00 3\u202c"},
			"علی\u200cرضا": {"علی\u200cرضا"},
			"=1+1":         {"=1+1"},
			"!required":    {"", " ", "\u200f\u200d", "\u3164"},
			"!too long 12": {strings.Repeat("é", 13)},
			"!not text":    {"Zo\xe9"},
		}},
		{Field{Type: Text, Optional: true}, map[string][]string{"": {"", " \u200e"}}},
		{Field{Type: Digits, Length: 6}, map[string][]string{
			"012345":          {"012345", "٠١٢٣٤٥", "۰۱۲ ۳۴۵", "\u200f01\u200d2-345\u200e", "０１２.３４５", "012–345"},
			"!wrong length 6": {"12345", "0123456"},
			"!not digits":     {"O12345", "1.2e+5", "---"},
		}},
		{Field{Type: Phone, Region: "DZ"}, map[string][]string{
			"+213550123456": {"0550123456", "0550 12 34 56", "+213 550 12 34 56", "00213550123456", "+213 (0)550-12-34-56",
				"٠٥٥٠١٢٣٤٥٦", "\u202a+213 550.12.34.56\u202c", "550123456", "213550123456", "213550123456+"},
			"+213712345678": {"0712345678"},
			"+33612345678":  {"+33 6 12 34 56 78", "0033612345678"},
			"!not phone":    {"055012345", "05501234567", "0550 CALL ME", "+", "+999123456789", "+0550123456+"},
		}},
		{Field{Type: Phone}, map[string][]string{"+213550123456": {"+213550123456"}, "!not phone": {"0550123456"}}},
		{Field{Type: Email}, map[string][]string{
			"a.b+1@example.org": {" A.B+١@Example.ORG\u200f", "a.b+1＠example.org"},
			"!not email": {
				"a@b", "a b@example.org", "A <a@example.org>", "a@example.org, b@example.org",
				"a@example..org", "a@[127.0.0.1]",
			},
		}},
		{Field{Type: Number, Min: "-5", Max: "2000000"}, map[string][]string{
			"1234.5":             {"1234.5", "1 234,50", "1,234.5", "1.234,5", "١٬٢٣٤٫٥", "+01234.5"},
			"1234567":            {"1,234,567", "1.234.567", "1\u202f234\u202f567"},
			"1.234":              {"1.2340", Decimal("1.234")},
			"0.125":              {"0,125", ".125"},
			"0":                  {"-0", "0.00"},
			"-5":                 {"−5"},
			"!ambiguous number":  {"1,234", "1.234"},
			"!not number":        {"1e3", "NaN", "-", "1,2,3", "1 2", "--1"},
			"!below min -5":      {"-5.01"},
			"!above max 2000000": {"2000000.0000000000000001"},
		}},
		{Field{Type: Date, Max: "2009-12-31"}, map[string][]string{
			"1990-07-25":            {"1990-07-25", "1990/7/25", "25/07/1990", "٢٥\u200f/٧\u200f/١٩٩٠", "07.25.1990"},
			"1990-07-07":            {"7/7/1990"},
			"!ambiguous date":       {"01/02/1990"},
			"!not date":             {"1990-02-30", "25/07/90", "yesterday", "0090-07-25"},
			"!above max 2009-12-31": {"2010-01-01"},
		}},
		{Field{Type: Choice, Options: provinces(t)}, map[string][]string{
			"01":          {"01", "1", "٠١", " ADRAR ", "أدرار"},
			"!not option": {"99", "Twin", "0"},
		}},
		{Field{Type: Checkbox}, map[string][]string{
			"true": {"on", "TRUE", "نعم"}, "!must tick": {"", "false"}, "!not yes or no": {"maybe"},
		}},
		{Field{Type: Checkbox, Optional: true}, map[string][]string{"false": {"", "0"}}},
	} {
		for want, spellings := range group.want {
			for _, typed := range spellings {
				got, fault := group.field.Read(typed)
				if fault != nil {
					got = "!" + fault.Error()
				}
				if got != want {
					t.Errorf("%s %+q: got %q, want %q", group.field.Type, typed, got, want)
				}
			}
		}
	}
}

func TestTextThatReadsTheSameHasOneKey(t *testing.T) {
	name := Field{Type: Text}
	for _, pair := range [][2]string{{"Aït O'Brien", "AÏT O’BRIEN"}, {"محمد", "محـــمد"}, {"محمد", "ﻣﺤﻤﺪ"}} {
		if a, b := name.Key(pair[0]), name.Key(pair[1]); a != b {
			t.Errorf("%q and %q differ", a, b)
		}
	}
}

func TestOptionsRefuseBlanksAndRepeats(t *testing.T) {
	for value, want := range map[string]string{" ": "no value", "١٦": "listed twice"} {
		if err := provinces(t).Add(Option{Value: value}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", value, err, want)
		}
	}
}

func TestAnyTypingOfAnIDIsOneValue(t *testing.T) {
	id := Field{Type: Digits, Length: 18}
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.StringMatching(`[0-9]{18}`).Draw(t, "id")
		typed := ""
		for _, digit := range want {
			typed += string(rapid.SampledFrom([]rune{'0', '٠', '۰', '०', '０'}).Draw(t, "zero") + digit - '0')
			gaps := []string{"", " ", "\u00a0", "\u200f", "\u061c", "\u200b", "\u200c", "-"}
			typed += rapid.SampledFrom(gaps).Draw(t, "gap")
		}
		if got, fault := id.Read(typed); got != want {
			t.Fatalf("got %q, %v", got, fault)
		}
	})
}

func TestPhoneShortcutAgreesWithTheParser(t *testing.T) {
	random, shortcuts := rand.New(rand.NewPCG(1, 2)), 0
	for region, plan := range plans() {
		example := phonenumbers.GetNationalSignificantNumber(phonenumbers.GetExampleNumber(region))
		for i := range 40 {
			national := example
			if i > 0 {
				national = fmt.Sprint(random.Int64N(9e17) + 1e17)[:len(example)+i%3-1]
			}
			for _, text := range []string{plan.trunk + national, plan.callingCode + national} {
				if got, ok := plan.readUsual(text); ok {
					shortcuts++
					if want, _ := parsePhone(text, region); got != want {
						t.Errorf("%s %s: got %q, the parser has %q", region, text, got, want)
					}
				}
			}
		}
	}
	if shortcuts < 1000 {
		t.Errorf("only %d numbers took the shortcut", shortcuts)
	}
}

// Whatever is accepted is storable, and reads back as itself.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{"+213 550 12 34 56", "1 234,5", "25/07/1990", "a@b.cd", "e\u200f\u0301\x00", "٠١"} {
		f.Add(seed)
	}
	options := provinces(f)
	f.Fuzz(func(t *testing.T, typed string) {
		for _, kind := range Types {
			field := Field{Type: kind, Region: "DZ", Options: options}
			value, fault := field.Read(typed)
			if fault != nil {
				continue
			}
			if value == "" || !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
				t.Fatalf("%s: accepted %+q as %+q", kind, typed, value)
			}
			retyped := value
			if kind == Number {
				retyped = Decimal(value)
			}
			if again, fault := field.Read(retyped); again != value {
				t.Fatalf("%s: %+q became %+q, then %+q, %v", kind, typed, value, again, fault)
			}
		}
	})
}
