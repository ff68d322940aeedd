// Package console serves the web console's files. The pages read the HTTP API, and have no other way in.
package console

import (
	"cmp"
	"embed"
	"net/http"
	"path"
)

//go:embed web
var files embed.FS

// policy allows only our own files. With Trusted Types required and none allowed, no script can turn text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes does not come from package mime, which believes the Windows registry, and browsers refuse a module of the wrong type.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Pages returns the console by [http.ServeMux] pattern.
func Pages() map[string]http.Handler {
	return map[string]http.Handler{"GET /{$}": http.HandlerFunc(serve), "GET /console/{file...}": http.HandlerFunc(serve)}
}

func serve(w http.ResponseWriter, r *http.Request) {
	name := cmp.Or(r.PathValue("file"), "index.html")
	if name == "index.html" && r.URL.Path != "/" {
		http.Redirect(w, r, "/", http.StatusFound) // the page's links are relative to the root
		return
	}
	content, err := files.ReadFile("web/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Type", contentTypes[path.Ext(name)])
	header.Set("Content-Security-Policy", policy)
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-cache")
	_, _ = w.Write(content) // it fails only if the browser has left
}
