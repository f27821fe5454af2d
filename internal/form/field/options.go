package field

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// maxOptions keeps the page small enough for a cheap phone.
const maxOptions = 5000

// An Option is one answer that a Choice field offers.
type Option struct {
	Value  string
	Labels Words
}

// Options are the answers of a Choice field. The zero value has none.
type Options struct {
	List []Option

	byValue map[string]int    // a place in List
	byAlias map[string]string // "" where an alias fits several options
}

// Add appends an option.
func (o *Options) Add(option Option) error {
	option.Value = tidy(option.Value)
	key := fold(option.Value)
	switch _, taken := o.byValue[key]; {
	case key == "":
		return errors.New("an option has no value")
	case taken:
		return fmt.Errorf("the option %q is listed twice", option.Value)
	case len(o.List) == maxOptions:
		return fmt.Errorf("there are more than %d options; use a text or digits field", maxOptions)
	case o.byValue == nil:
		o.byValue, o.byAlias = map[string]int{}, map[string]string{}
	}
	o.byValue[key] = len(o.List)
	o.addAlias(key, option.Value)
	labels := Words{}
	for language, label := range option.Labels {
		if label = tidy(label); label != "" {
			labels[language] = label
			o.addAlias(fold(label), option.Value)
		}
	}
	o.List = append(o.List, Option{option.Value, labels})
	return nil
}

func (o *Options) addAlias(key, value string) {
	key = withoutLeadingZeros(key)
	if other, taken := o.byAlias[key]; taken && other != value {
		value = ""
	}
	o.byAlias[key] = value
}

// Label returns a value's label in a language or, if it has none, the value.
func (o *Options) Label(value, language string) string {
	if i, found := o.byValue[fold(value)]; found {
		return cmp.Or(o.List[i].Labels.In(language), value)
	}
	return value
}

// read takes a value or, where only one option fits, a label or "1" for "01".
func (o *Options) read(text string) (string, *Fault) {
	key := fold(text)
	if i, found := o.byValue[key]; found {
		return o.List[i].Value, nil
	}
	if value := o.byAlias[withoutLeadingZeros(key)]; value != "" {
		return value, nil
	}
	return "", &Fault{Cause: NotOption}
}

func withoutLeadingZeros(key string) string {
	if allDigits(key) {
		return strings.TrimLeft(key[:len(key)-1], "0") + key[len(key)-1:]
	}
	return key
}
