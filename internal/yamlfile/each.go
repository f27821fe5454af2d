package yamlfile

import (
	"cmp"
	"reflect"
)

// CheckEach calls check for every decoded setting of type Value, at any depth, and
// returns the first error with its line.
func CheckEach[Settings, Value any](settings *Settings, check func(Value) error) error {
	return checkEach(reflect.ValueOf(settings), Source{}, "", check)
}

func checkEach[Value any](v reflect.Value, at Source, setting string, check func(Value) error) (err error) {
	if value, found := reflect.TypeAssert[Value](v); found {
		return at.Wrap(setting, check(value))
	}
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			err = checkEach(v.Elem(), at, setting, check)
		}
	case reflect.Slice:
		for i := range v.Len() {
			err = cmp.Or(err, checkEach(v.Index(i), at, setting, check))
		}
	case reflect.Map:
		for _, value := range v.Seq2() {
			err = cmp.Or(err, checkEach(value, at, setting, check))
		}
	case reflect.Struct:
		if source := sourceOf(v); source != nil {
			at = *source
		}
		for _, name := range namesOf(v.Type()) {
			err = cmp.Or(err, checkEach(v.FieldByIndex(fieldsOf(v.Type())[name]), at, name, check))
		}
	}
	return err
}
