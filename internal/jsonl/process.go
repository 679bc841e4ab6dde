package jsonl

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/cambium-retrieve/retrieve/internal/term"
)

// grace is how long a child has to finish once nobody waits for it.
const grace = 2 * time.Second

// A process is one run of a child.
type process struct {
	stdin  io.WriteCloser
	lines  chan []byte     // closed once the child has ended
	life   context.Context // done once the child has ended
	kill   func()
	exit   error // why it ended; set before lines is closed
	stderr tail
}

type envKey struct{}

// WithEnv returns a context under which children start with this "NAME=value"
// added to their environment.
func WithEnv(ctx context.Context, setting string) context.Context {
	return context.WithValue(ctx, envKey{}, setting)
}

// Command returns a child that is killed when ctx is done.
func Command(ctx context.Context, command []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.WaitDelay = grace
	if setting, ok := ctx.Value(envKey{}).(string); ok {
		cmd.Env = append(cmd.Environ(), setting)
	}
	return cmd
}

func start(ctx context.Context, command []string) (*process, error) {
	life, kill := context.WithCancel(context.WithoutCancel(ctx))
	p := &process{lines: make(chan []byte, 64), life: life, kill: kill}
	cmd := Command(life, command)
	cmd.Stderr = &p.stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		kill()
		return nil, err
	}
	p.stdin = stdin
	// A wrapper's own children can hold the pipe open after the wrapper is killed.
	context.AfterFunc(life, func() { stdout.Close() })
	go func() {
		defer close(p.lines)
		defer kill()
		lines := newScanner(stdout)
		for lines.Scan() {
			p.lines <- bytes.Clone(lines.Bytes())
		}
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			kill()
			p.exit = fmt.Errorf("it wrote a line of more than %d MiB", MaxLine>>20)
		}
		_ = cmd.Wait() // the state says as much
		if p.exit == nil {
			p.exit = fmt.Errorf("it ended (%s)", cmd.ProcessState)
		}
	}()
	return p, nil
}

// stop ends the child's input, and kills it if it outlasts patience.
func (p *process) stop(patience time.Duration) {
	p.stdin.Close()
	defer time.AfterFunc(patience, p.kill).Stop()
	for range p.lines { // drained, so that the reader can finish
	}
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(b []byte) (int, error) {
	const keep = 2 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, b[max(0, len(b)-keep):]...)
	t.data = t.data[max(0, len(t.data)-keep):]
	return len(b), nil
}

// String returns the tail as the closing lines of an error, or "".
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var s strings.Builder
	for line := range strings.Lines(strings.TrimSpace(string(t.data))) {
		s.WriteString("\n  stderr: " + term.Line(strings.TrimRight(line, "\r\n")))
	}
	return s.String()
}
