package httpapi

import (
	"encoding"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/rocketlet/rocketlet/broker/internal/refusal"
)

// jsonName returns what a field is called in JSON and in a URL, or "" for an embedded struct.
func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

func parameterNames(request reflect.Type) (names []string) {
	for _, field := range reflect.VisibleFields(request) {
		if name := jsonName(field); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func parameter(request reflect.Value, name string) (reflect.Value, bool) {
	for _, field := range reflect.VisibleFields(request.Type()) {
		if name != "" && jsonName(field) == name {
			return request.FieldByIndex(field.Index), true
		}
	}
	return reflect.Value{}, false
}

// bind returns a pointer to the route's request. What it does not know it refuses: a mistyped condition would otherwise match everything.
func (route Route) bind(r *http.Request) (any, error) {
	request := reflect.New(route.Request)
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, refusal.Invalid.Errorf("the query cannot be read: %.200v (write %% as %%25)", err)
	}
	if route.Method == http.MethodPost {
		if len(values) > 0 {
			return nil, refusal.Invalid.Errorf("a POST takes its parameters in a JSON body, not in the query")
		}
		if err := readBody(r, request.Interface()); err != nil {
			return nil, err
		}
	}
	for _, name := range parameterNames(route.Request) {
		if value := r.PathValue(name); value != "" {
			values.Add(name, value)
		}
	}
	for name, texts := range values {
		field, known := parameter(request.Elem(), name)
		switch {
		case !known:
			return nil, refusal.Invalid.Errorf("%.40q is not a parameter: this route takes %q", name, parameterNames(route.Request))
		case len(texts) > 1:
			return nil, refusal.Invalid.Errorf("%s is given more than once", name)
		case texts[0] == "":
		default:
			if err := set(field, texts[0]); err != nil {
				return nil, refusal.Invalid.Errorf("%s: %v", name, err)
			}
		}
	}
	return request.Interface(), nil
}

func set(field reflect.Value, text string) (err error) {
	wanted := ""
	switch into := field.Addr().Interface().(type) {
	case *time.Time:
		wanted, err = "a time such as 2030-01-02T15:04:05Z (write + as %2B)", into.UnmarshalText([]byte(text))
	case encoding.TextUnmarshaler:
		return into.UnmarshalText([]byte(text))
	case *int:
		wanted = "a whole number"
		*into, err = strconv.Atoi(text)
	case *bool:
		wanted = "true or false"
		*into, err = strconv.ParseBool(text)
	default:
		field.SetString(text)
	}
	if err != nil {
		return refusal.Invalid.Errorf("%.40q is not %s", text, wanted)
	}
	return nil
}

func readBody(r *http.Request, into any) error {
	// No HTML form can send this type, so no page can post here without the browser asking first.
	if media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); media != "application/json" {
		if r.ContentLength != 0 || r.Header.Get("Content-Type") != "" {
			return &StatusError{http.StatusUnsupportedMediaType, "the body must be JSON, with Content-Type: application/json"}
		}
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		if _, err = decoder.Token(); err == nil {
			err = errors.New("more follows the first value")
		}
	}
	if tooLarge, is := errors.AsType[*http.MaxBytesError](err); is {
		return &StatusError{http.StatusRequestEntityTooLarge, "the body is over the limit of " + strconv.FormatInt(tooLarge.Limit, 10) + " bytes"}
	}
	if mistyped, is := errors.AsType[*json.UnmarshalTypeError](err); is && mistyped.Field != "" {
		return refusal.Invalid.Errorf("%.80s cannot be a JSON %.40s", mistyped.Field, mistyped.Value)
	}
	if !errors.Is(err, io.EOF) {
		return refusal.Invalid.Errorf("the body cannot be read: %.200v", err)
	}
	return nil
}
