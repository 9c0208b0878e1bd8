// Package stored reads and writes the JSON files of a workspace.
//
// Paths and arguments are bytes, and JSON holds only Unicode. A string that is not
// UTF-8 is therefore stored as a NUL and the string in Go's quoted form. No path or
// argument can hold a NUL, so every other string stands for itself.
package stored

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"
)

const quotedMark = "\x00"

// Marshal returns value as indented JSON, with a last newline.
func Marshal(value any) ([]byte, error) {
	data, err := json.MarshalIndent(mapStrings(reflect.ValueOf(value), quote).Interface(), "", "  ")
	return append(data, '\n'), err
}

// Unmarshal is the reverse of Marshal. Fields that data lacks keep their values.
func Unmarshal[T any](data []byte, value *T) error {
	if err := json.Unmarshal(data, value); err != nil {
		return err
	}
	v := reflect.ValueOf(value).Elem()
	v.Set(mapStrings(v, unquote))
	return nil
}

func quote(s string) string {
	if utf8.ValidString(s) && !strings.HasPrefix(s, quotedMark) {
		return s
	}
	return quotedMark + strconv.Quote(s)
}

func unquote(s string) string {
	quoted, marked := strings.CutPrefix(s, quotedMark)
	plain, err := strconv.Unquote(quoted)
	if !marked || err != nil {
		return s
	}
	return plain
}

// mapStrings returns a copy of v with f applied to each string in its structs, slices and pointers.
func mapStrings(v reflect.Value, f func(string) string) reflect.Value {
	out := reflect.New(v.Type()).Elem()
	out.Set(v)
	switch kind := v.Kind(); {
	case kind == reflect.String:
		out.SetString(f(v.String()))
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if out.Field(i).CanSet() {
				out.Field(i).Set(mapStrings(v.Field(i), f))
			}
		}
	case kind == reflect.Pointer && !v.IsNil():
		out.Set(mapStrings(v.Elem(), f).Addr())
	case kind == reflect.Slice && !v.IsNil() && v.Type().Elem().Kind() != reflect.Uint8:
		out.Set(reflect.MakeSlice(v.Type(), v.Len(), v.Len()))
		for i := range v.Len() {
			out.Index(i).Set(mapStrings(v.Index(i), f))
		}
	}
	return out
}
