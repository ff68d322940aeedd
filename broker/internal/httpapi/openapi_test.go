package httpapi

import (
	"bytes"
	"encoding/json"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rocketlet/rocketlet/api"
)

var update = flag.Bool("update", false, "rewrite the OpenAPI file")

const apiFolder = "../../../api"

type object = map[string]any

// describer builds the OpenAPI file from the routes, and from the types, comments and constants of package api.
type describer struct {
	comments map[string]string // by Type or Type.Field
	enums    map[string][]string
	schemas  object
}

func newDescriber(t *testing.T) *describer {
	d := &describer{comments: map[string]string{}, enums: map[string][]string{}, schemas: object{}}
	paths, _ := filepath.Glob(filepath.Join(apiFolder, "*.go"))
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			if general, is := declaration.(*ast.GenDecl); is {
				d.read(general)
			}
		}
	}
	return d
}

func (d *describer) read(declaration *ast.GenDecl) {
	for _, spec := range declaration.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			d.comments[spec.Name.Name] = declaration.Doc.Text()
			if fields, is := spec.Type.(*ast.StructType); is {
				for _, field := range fields.Fields.List {
					for _, name := range field.Names {
						d.comments[spec.Name.Name+"."+name.Name] = field.Comment.Text()
					}
				}
			}
		case *ast.ValueSpec:
			if kind, is := spec.Type.(*ast.Ident); is && declaration.Tok == token.CONST {
				value, _ := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
				d.enums[kind.Name] = append(d.enums[kind.Name], value)
			}
		}
	}
}

func (d *describer) comment(into object, name string) object {
	if text := strings.TrimSpace(d.comments[name]); text != "" {
		into["description"] = text
	}
	return into
}

func (d *describer) schema(t reflect.Type) object {
	switch t {
	case reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	case reflect.TypeFor[api.Duration]():
		return object{"type": "string", "example": "1h30m"}
	case reflect.TypeFor[[]byte]():
		return object{"type": "string", "format": "byte"}
	case reflect.TypeFor[json.RawMessage]():
		return object{"type": "object"}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return d.schema(t.Elem())
	case reflect.Slice:
		return object{"type": "array", "items": d.schema(t.Elem())}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": d.schema(t.Elem())}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Int32:
		return object{"type": "integer", "format": "int32"}
	case reflect.Int, reflect.Int64:
		return object{"type": "integer", "format": "int64"}
	case reflect.Uint64:
		return object{"type": "integer", "format": "int64", "minimum": 0}
	case reflect.Struct:
		return d.component(t)
	case reflect.String:
	default:
		panic("no schema is known for " + t.String())
	}
	if values := d.enums[t.Name()]; values != nil {
		return object{"type": "string", "enum": values}
	}
	return object{"type": "string"}
}

func (d *describer) component(t reflect.Type) object {
	name := t.Name()
	if strings.HasPrefix(name, "Page[") {
		name = t.Field(0).Type.Elem().Name() + "List"
	}
	properties, required := object{}, []string{}
	d.eachField(t, func(field reflect.StructField, comment string, optional bool) {
		schema := d.schema(field.Type)
		if schema["$ref"] != nil && d.comments[comment] != "" {
			schema = object{"allOf": []any{schema}}
		}
		if properties[jsonName(field)] = d.comment(schema, comment); !optional {
			required = append(required, jsonName(field))
		}
	})
	schema := d.comment(object{"type": "object", "properties": properties, "additionalProperties": false}, name)
	if d.schemas[name] = schema; len(required) > 0 {
		schema["required"] = required
	}
	return object{"$ref": "#/components/schemas/" + name}
}

func (d *describer) eachField(t reflect.Type, visit func(field reflect.StructField, comment string, optional bool)) {
	owner, _, _ := strings.Cut(t.Name(), "[")
	for field := range t.Fields() {
		if field.Anonymous {
			d.eachField(field.Type, visit)
		} else {
			visit(field, owner+"."+field.Name, strings.Contains(field.Tag.Get("json"), ",omit"))
		}
	}
}

func (d *describer) content(t reflect.Type) object {
	return object{"application/json": object{"schema": d.schema(t)}}
}

func (d *describer) operation(route Route) object {
	responses := object{"default": object{"description": "A refusal. 408 is a wait that ran out.", "content": d.content(reflect.TypeFor[api.Error]())}}
	if route.Response == reflect.TypeFor[nothing]() {
		responses["204"] = object{"description": "Done."}
	} else {
		responses["200"] = object{"description": "The result.", "content": d.content(route.Response)}
	}
	operation := object{"operationId": route.Name, "summary": route.Summary, "tags": []Access{route.Access}, "responses": responses}
	var parameters []any
	d.eachField(route.Request, func(field reflect.StructField, comment string, optional bool) {
		parameter := d.comment(object{"name": jsonName(field), "in": "query", "required": !optional, "schema": d.schema(field.Type)}, comment)
		if strings.Contains(route.Path, "{"+jsonName(field)+"}") {
			parameter["in"] = "path"
		} else if route.Method == http.MethodPost {
			operation["requestBody"] = object{"content": d.content(route.Request)}
			return
		}
		parameters = append(parameters, parameter)
		operation["parameters"] = parameters
	})
	return operation
}

func TestOpenAPIFileIsCurrent(t *testing.T) {
	d, paths := newDescriber(t), map[string]object{}
	for _, route := range Routes {
		if paths[route.Path] == nil {
			paths[route.Path] = object{}
		}
		paths[route.Path][strings.ToLower(route.Method)] = d.operation(route)
	}
	wanted, err := json.MarshalIndent(object{
		"openapi": "3.0.3", "info": object{"title": "Rocketlet's HTTP API", "version": "1"},
		"tags":  []object{{"name": Read, "description": "Served in every mode."}, {"name": Control, "description": "Served only under --dev."}},
		"paths": paths, "components": object{"schemas": d.schemas},
	}, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	if wanted = append(wanted, '\n'); *update {
		if err := os.WriteFile(filepath.Join(apiFolder, "openapi.json"), wanted, 0o644); err != nil {
			t.Fatal(err)
		}
	} else if !bytes.Equal(bytes.ReplaceAll(api.OpenAPI, []byte("\r"), nil), wanted) {
		t.Error("api/openapi.json differs from the routes: run go test ./broker/internal/httpapi -update")
	}
}
