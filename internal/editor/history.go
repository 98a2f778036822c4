package editor

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	mostEntries  = 2000
	longestSaved = 64 << 10
)

// A History is past entries. Its file has one on each line, quoted, and only its owner may read it. Several processes
// may add to one file.
type History struct {
	Entries []string // oldest first
	path    string
}

// OpenHistory reads a file, which need not exist. With an error or without a path, it gives a history that saves nothing.
func OpenHistory(path string) (*History, error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return new(History), err
	}
	h := &History{path: path}
	for line := range strings.Lines(string(text)) {
		if entry, err := strconv.Unquote(strings.TrimSpace(line)); err == nil { // a crash may have torn a line
			h.Entries = append(h.Entries, entry)
		}
	}
	if len(h.Entries) > 2*mostEntries {
		h.Entries = h.Entries[len(h.Entries)-mostEntries:]
		if err := h.rewrite(); err != nil {
			return &History{Entries: h.Entries}, err
		}
	}
	return h, nil
}

func (h *History) rewrite() error {
	file, err := os.CreateTemp(filepath.Dir(h.path), filepath.Base(h.path))
	if err != nil {
		return err
	}
	if err = writeEntries(file, h.Entries...); err == nil {
		err = os.Rename(file.Name(), h.path)
	}
	if err != nil {
		_ = os.Remove(file.Name()) // the first error says more
	}
	return err
}

func writeEntries(file *os.File, entries ...string) error {
	var text []byte
	for _, entry := range entries {
		text = append(strconv.AppendQuote(text, entry), '\n')
	}
	_, err := file.Write(text)
	return cmp.Or(err, file.Close())
}

// Add remembers an entry, and saves it unless it is secret or very long. After an error it saves no more.
func (h *History) Add(entry string, secret bool) error {
	if n := len(h.Entries); strings.TrimSpace(entry) == "" || n > 0 && h.Entries[n-1] == entry {
		return nil
	}
	if h.Entries = append(h.Entries, entry); secret || h.path == "" || len(entry) > longestSaved {
		return nil
	}
	file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		err = writeEntries(file, entry)
	}
	if err != nil {
		h.path = ""
	}
	return err
}
