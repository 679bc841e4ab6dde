package service

import (
	"errors"
	"os"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/cambium-retrieve/retrieve/envelope"
)

// An AuditLog is a log of issued envelopes, one on each line, as verify reads them.
// The file is opened for each write, so renaming it is enough to rotate it.
type AuditLog struct {
	path string
	mu   sync.Mutex
}

// OpenAuditLog returns the log at path, once it has proved writable.
func OpenAuditLog(path string) (*AuditLog, error) {
	a := &AuditLog{path: path}
	return a, a.write(nil)
}

func (a *AuditLog) append(envelopes []envelope.Envelope) error {
	if a == nil || len(envelopes) == 0 {
		return nil
	}
	var lines []byte
	for i := range envelopes {
		line, err := json.Marshal(&envelopes[i])
		if err != nil {
			return err
		}
		lines = append(append(lines, line...), '\n')
	}
	return a.write(lines)
}

func (a *AuditLog) write(lines []byte) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	f, err := os.OpenFile(a.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if torn(f) {
		lines = append([]byte{'\n'}, lines...)
	}
	_, err = f.Write(lines)
	return errors.Join(err, f.Close())
}

// torn reports whether a crash or a full disk cut the last line short, so that it
// would spoil the next one too.
func torn(f *os.File) bool {
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return false
	}
	var last [1]byte
	_, err = f.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}
