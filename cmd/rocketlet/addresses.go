package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// addresses says where a program on this machine reaches each server, or "" for one that does not run.
// For a lone broker, Namesrv lists the nameservers that it registers with.
type addresses struct {
	Namesrv string `json:"namesrv"`
	Broker  string `json:"broker"`
	HTTP    string `json:"http"`
	GRPC    string `json:"grpc"`
}

// addressesFile is a path, "-" for standard output, or "" for none.
// It exists only while the servers are ready, so its presence can be waited for.
type addressesFile string

func (f addressesFile) onDisk() bool { return f != "" && f != "-" }

func (f addressesFile) remove() error {
	if !f.onDisk() {
		return nil
	}
	info, err := os.Lstat(string(f))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && !info.Mode().IsRegular():
		err = fmt.Errorf("%s is not a regular file (write - for standard output)", f)
	case err == nil:
		err = os.Remove(string(f))
	}
	return describeFileError(err)
}

func (f addressesFile) write(a addresses, stdout io.Writer) error {
	if f == "-" {
		return json.NewEncoder(stdout).Encode(a)
	}
	if !f.onDisk() {
		return nil
	}
	line, err := json.Marshal(a)
	if err != nil {
		return err
	}
	// The rename keeps a reader from seeing half a line.
	draft := fmt.Sprintf("%s.%d", f, os.Getpid())
	defer func() { _ = os.Remove(draft) }()
	if err := os.WriteFile(draft, append(line, '\n'), 0o644); err != nil {
		return describeFileError(err)
	}
	return describeFileError(os.Rename(draft, string(f)))
}

func (f addressesFile) read() (addresses, error) {
	var a addresses
	line, err := os.ReadFile(string(f))
	if err == nil {
		err = json.Unmarshal(line, &a)
	}
	return a, describeFileError(err)
}

func describeFileError(err error) error {
	if err != nil {
		return fmt.Errorf("addresses file: %w", err)
	}
	return nil
}
