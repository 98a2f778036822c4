package editor

import (
	"bytes"
	"context"
	"os"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"
)

// A key has a name such as "ctrl-a" or "up", or else is text that was typed or pasted. The zero key is none.
type key struct{ name, text string }

// A keyboard cuts a terminal's input into keys. It reads only while it is asked for one.
type keyboard struct {
	file    *os.File
	unread  []byte
	reading chan chunk // or nil; a read that was given up goes on
}

type chunk struct {
	bytes []byte
	err   error
}

const (
	esc = '\x1b'
	// escapePause tells the Escape key from the start of a sequence.
	escapePause = 100 * time.Millisecond
	pasteEnd    = "\x1b[201~"
)

// A sequence is Escape and a key's code, which for Alt is the other key.
var (
	wholeSequence = regexp.MustCompile(`^\x1b(\x1b?\[[0-?]*[ -/]*[^0-? -/]|O.|[^\[O\x1b])`)
	begunSequence = regexp.MustCompile(`^\x1b(\x1b?\[[0-?]*[ -/]*|O)?$`)
)

var sequences = map[string]string{
	"[A": "up", "[B": "down", "[C": "ctrl-f", "[D": "ctrl-b", "[H": "ctrl-a", "[F": "ctrl-e",
	"OA": "up", "OB": "down", "OC": "ctrl-f", "OD": "ctrl-b", "OH": "ctrl-a", "OF": "ctrl-e",
	"[1~": "ctrl-a", "[7~": "ctrl-a", "[4~": "ctrl-e", "[8~": "ctrl-e", "[3~": "delete", "[5~": "ctrl-p", "[6~": "ctrl-n",
	"[1;5C": "alt-f", "[1;3C": "alt-f", "\x1b[C": "alt-f", "[1;5D": "alt-b", "[1;3D": "alt-b", "\x1b[D": "alt-b",
	"[Z": "shift-tab", "[200~": "paste", "\r": "alt-enter", "\x7f": "alt-backspace",
}

// Enter is a line feed when it was typed ahead, before the terminal was raw.
var controls = map[byte]string{'\r': "enter", '\n': "enter", '\t': "tab", '\b': "backspace", 0x7f: "backspace", 0x1f: "undo", esc: "escape"}

var pastedLines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func (k *keyboard) isIdle() bool { return len(k.unread) == 0 }

// next waits for a key. It returns none if wake comes first.
func (k *keyboard) next(ctx context.Context, wake <-chan os.Signal) (key, error) {
	for !utf8.FullRune(k.unread) || begunSequence.Match(k.unread) {
		var pause <-chan time.Time
		if string(k.unread) == string(esc) {
			pause = time.After(escapePause)
		}
		if more, err := k.fill(ctx, wake, pause); err != nil || !more && pause == nil {
			return key{}, err
		} else if !more {
			break
		}
	}
	pressed, length := decode(k.unread)
	if k.unread = k.unread[length:]; pressed.name != "paste" {
		return pressed, nil
	}
	pasted, err := k.until(ctx, pasteEnd)
	return key{text: pastedLines.Replace(pasted)}, err
}

func decode(input []byte) (_ key, length int) {
	if input[0] == esc {
		if sequence := string(wholeSequence.Find(input)); sequence != "" {
			if name, ok := sequences[sequence[1:]]; ok {
				return key{name: name}, len(sequence)
			}
			return key{name: "alt-" + sequence[1:]}, len(sequence)
		}
	}
	if name, ok := controls[input[0]]; ok {
		return key{name: name}, 1
	}
	if input[0] < ' ' {
		return key{name: "ctrl-" + string(rune(input[0]|0x60))}, 1
	}
	for length < len(input) && input[length] >= ' ' && input[length] != 0x7f && utf8.FullRune(input[length:]) {
		_, size := utf8.DecodeRune(input[length:])
		length += size
	}
	return key{text: string(input[:length])}, length
}

// until returns the input up to a marker, and passes that.
func (k *keyboard) until(ctx context.Context, marker string) (string, error) {
	for searched := 0; ; {
		if at := bytes.Index(k.unread[searched:], []byte(marker)); at >= 0 {
			text := string(k.unread[:searched+at])
			k.unread = k.unread[len(text)+len(marker):]
			return text, nil
		}
		searched = max(0, len(k.unread)-len(marker))
		if _, err := k.fill(ctx, nil, nil); err != nil {
			return "", err
		}
	}
}

// fill waits for more input, unless something else comes first.
func (k *keyboard) fill(ctx context.Context, wake <-chan os.Signal, pause <-chan time.Time) (more bool, _ error) {
	if k.reading == nil {
		reading := make(chan chunk, 1)
		k.reading = reading
		go func() {
			buffer := make([]byte, 4096)
			n, err := k.file.Read(buffer)
			reading <- chunk{buffer[:n], err}
		}()
	}
	select {
	case got := <-k.reading:
		k.reading, k.unread = nil, append(k.unread, got.bytes...)
		return true, got.err
	case <-ctx.Done():
		return false, ctx.Err()
	case <-wake:
	case <-pause:
	}
	return false, nil
}
