package store

import (
	"errors"
	"fmt"
	"io/fs"
)

// A rewrite changes the files of a closed store in several steps. It is written down
// first, and every start finishes one that a crash cut short.
const (
	rewriteText = "%s %d\n"

	rewriteCut     = "cut"
	rewriteWipe    = "wipe"
	rewriteInstall = "install"
)

// Cut drops the log from position on, where a batch starts that no checkpoint covers. The store must be closed.
func (m *MemberFolder) Cut(position int64) error { return m.folder.rewrite(rewriteCut, position) }

// Wipe drops all data. The store must be closed.
func (m *MemberFolder) Wipe() error { return m.folder.rewrite(rewriteWipe, 0) }

// Install replaces all data with what Import has received. The store must be closed.
func (m *MemberFolder) Install() error { return m.folder.rewrite(rewriteInstall, 0) }

func (f folder) rewrite(kind string, position int64) error {
	if err := f.writeAtomically(f.path(rewriteFile), fmt.Appendf(nil, rewriteText, kind, position)); err != nil {
		return err
	}
	return f.finishRewrite()
}

func (f folder) finishRewrite() error {
	text, err := f.readFile(rewriteFile)
	if text == nil {
		return err
	}
	var kind string
	var position int64
	// After a failed fsync, the note could be in the page cache alone.
	if err := f.syncDir(f.dir); err != nil {
		return err
	}
	switch _, _ = fmt.Sscanf(string(text), rewriteText, &kind, &position); kind {
	case rewriteCut:
		err = f.blankFrom(position)
	case rewriteWipe:
		err = errors.Join(f.empty(checkpointDir), f.empty(logDir))
	case rewriteInstall:
		err = errors.Join(f.takeIncoming(checkpointDir), f.takeIncoming(logDir))
	default:
		err = &CorruptionError{File: f.path(rewriteFile), Reason: "it names no rewrite"}
	}
	if err == nil {
		err = f.fs.Remove(f.path(rewriteFile))
	}
	return errors.Join(err, f.syncDir(f.dir))
}

// blankFrom overwrites the log with zeros from position on, newest segment first.
func (f folder) blankFrom(position int64) error {
	numbers, err := f.segmentNumbers()
	for i := len(numbers) - 1; err == nil && i >= 0 && numbers[i] >= position>>segmentBits; i-- {
		var sc *scanner
		if sc, err = f.openScanner(numbers[i]); err == nil {
			sc.offset = max(position-sc.start, 0)
			err = errors.Join(sc.settle(f, sc.offset), sc.file.close())
		}
	}
	return err
}

func (f folder) empty(dir string) error {
	names, err := f.fs.List(f.path(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, name := range names {
		err = errors.Join(err, f.fs.RemoveAll(f.path(dir, name)))
	}
	return errors.Join(err, f.syncDir(f.path(dir)))
}

func (f folder) takeIncoming(dir string) error {
	_, err := f.fs.Stat(f.path(incomingDir, dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil // moved before the crash
	}
	if err == nil {
		err = f.fs.RemoveAll(f.path(dir))
	}
	if err == nil {
		err = f.fs.Rename(f.path(incomingDir, dir), f.path(dir))
	}
	return errors.Join(err, f.syncDir(f.dir), f.syncDir(f.path(incomingDir)))
}
