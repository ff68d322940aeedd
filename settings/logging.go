package settings

// Logging says what is logged.
type Logging struct {
	// LogLevel is a level's name as zerolog spells it.
	LogLevel string
}

func (l *Logging) declare() (string, []Setting) {
	return "Logging", []Setting{
		declare("logLevel", oneOf(&l.LogLevel, "debug", "info", "warn", "error"), "info",
			"debug, info, warn or error."),
	}
}
