package main

import (
	"io"
	"os"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/rs/zerolog"
)

// newLogger writes for people on a terminal, and JSON anywhere else.
func newLogger(w io.Writer, levelName string) zerolog.Logger {
	zerolog.TimeFieldFormat = "2006-01-02T15:04:05.000Z07:00"
	if file, ok := w.(*os.File); ok && isatty.IsTerminal(file.Fd()) {
		w = zerolog.NewConsoleWriter(func(console *zerolog.ConsoleWriter) {
			console.Out = file
			console.TimeFormat = time.TimeOnly
		})
	}
	level, _ := zerolog.ParseLevel(levelName) // the setting admits only zerolog's names
	return zerolog.New(w).Level(level).With().Timestamp().Logger()
}
