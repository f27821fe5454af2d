package field

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/weir/weir/internal/web/language"
)

// maxOptions keeps the page small enough for a cheap phone.
const maxOptions = 5000

// An Option is one answer that a Choice field offers.
type Option struct {
	Value  string
	Labels language.Text
	// Parent is the answer under which it is offered, if its field depends on another.
	Parent string
}

// Options are the answers of a Choice field. The zero value has none.
type Options struct {
	List []Option

	groups  []language.Text     // beside List
	byValue map[string]int      // a place in List
	byAlias map[string]string   // "" where an alias fits several options
	under   map[string]*Options // by Parent
	shown   sync.Map            // for each language.Code that was asked for, the labels beside List
}

// Add appends an option.
func (o *Options) Add(option Option) error { return o.addInGroup(option, nil) }

func (o *Options) addInGroup(option Option, group language.Text) error {
	err := o.add(option, group)
	if err != nil || option.Parent == "" {
		return err
	}
	if o.under == nil {
		o.under = map[string]*Options{}
	}
	if o.under[option.Parent] == nil {
		o.under[option.Parent] = &Options{}
	}
	return o.under[option.Parent].add(option, group)
}

var noOptions Options

// Under returns the options that are offered under one answer to the field that this one depends on.
func (o *Options) Under(parent string) *Options { return cmp.Or(o.under[parent], &noOptions) }

// ParentOf returns the Parent of the option with a canonical value.
func (o *Options) ParentOf(value string) string { return o.List[o.byValue[fold(value)]].Parent }

func (o *Options) add(option Option, group language.Text) error {
	option.Value = tidy(option.Value)
	key := fold(option.Value)
	_, taken := o.byValue[key]
	switch {
	case key == "":
		return errors.New("an option has no value")
	case taken:
		return fmt.Errorf("the option %q is listed twice", option.Value)
	case len(o.List) == maxOptions:
		return fmt.Errorf("there are more than %d options; use a text or digits field", maxOptions)
	}
	if o.byValue == nil {
		o.byValue = map[string]int{}
		o.byAlias = map[string]string{}
	}
	o.shown.Clear()
	o.byValue[key] = len(o.List)
	o.addAlias(key, option.Value)
	labels := language.Text{}
	for code, label := range option.Labels {
		label = tidy(label)
		if label != "" {
			labels[code] = label
			o.addAlias(fold(label), option.Value)
		}
	}
	o.List = append(o.List, Option{option.Value, labels, option.Parent})
	o.groups = append(o.groups, group)
	// Whatever a page can show for the option must also be read as it.
	codes := slices.AppendSeq(slices.Collect(maps.Keys(labels)), maps.Keys(group))
	for _, code := range append(codes, "") {
		for _, label := range o.labelsFor(len(o.List)-1, code) {
			o.addAlias(fold(label), option.Value)
		}
	}
	return nil
}

// labelsFor lists what an option could be called, from the plainest. The last holds its value.
func (o *Options) labelsFor(i int, code language.Code) []string {
	option := o.List[i]
	label := cmp.Or(option.Labels.In(code), option.Value)
	labels := []string{label}
	group := tidy(o.groups[i].In(code))
	if group != "" && group != option.Value {
		labels = append(labels, label+" ("+group+")")
	}
	return append(labels, label+" ("+option.Value+")")
}

func (o *Options) addAlias(key, value string) {
	key = withoutLeadingZeros(key)
	if other, taken := o.byAlias[key]; taken && other != value {
		value = ""
	}
	o.byAlias[key] = value
}

// Label returns a value's label in a language or, if it has none, the value. A label
// that several options share is followed by the option's group or, failing that, its value.
func (o *Options) Label(value string, code language.Code) string {
	i, found := o.byValue[fold(value)]
	if !found {
		return value
	}
	shown, known := o.shown.Load(code)
	if !known {
		shown, _ = o.shown.LoadOrStore(code, o.distinctLabels(code))
	}
	return shown.([]string)[i]
}

// distinctLabels gives each option the plainest of its labels that no other could have.
func (o *Options) distinctLabels(code language.Code) []string {
	uses := map[string]int{}
	for i := range o.List {
		for _, label := range o.labelsFor(i, code) {
			uses[fold(label)]++
		}
	}
	shown := make([]string, len(o.List))
	for i := range shown {
		for _, label := range o.labelsFor(i, code) {
			shown[i] = label
			if uses[fold(label)] == 1 {
				break
			}
		}
	}
	return shown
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
