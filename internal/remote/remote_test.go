package remote

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestParseURL(t *testing.T) {
	for _, c := range []struct{ address, key, want string }{
		{" HTTP://LocalHost:1\n", "secret", ""},
		{"http://127.0.0.1:1", "secret", ""},
		{"http://[::1]:1", "secret", ""},
		{"https://db.invalid", "secret", ""},
		{"http://db.invalid", "", ""},
		{"http://db.invalid", "secret", "in clear"},
		{"http://localhost.invalid", "secret", "in clear"},
		{"http://127.0.0.1.invalid", "secret", "in clear"},
		{"https://me:secret@db.invalid", "", "user or password"},
		{"https://db.invalid", "secret\nkey", "holds a space"},
		{"localhost:6334", "", "not valid"},
		{"http://secret:port", "", "not valid"},
	} {
		_, err := ParseURL("test", c.address, c.key)
		if (err == nil) != (c.want == "") || err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%q: got %v, want %q", c.address, err, c.want)
		}
	}
}

func FuzzParseURL(f *testing.F) {
	f.Add("http://[::1]:6334/")
	f.Add("http://localhost@db.invalid")
	f.Fuzz(func(t *testing.T, address string) {
		if u, err := ParseURL("test", address, "key"); err == nil && u.Scheme != "https" && !Loopback(u) {
			t.Errorf("a key may go in clear to %s", u)
		}
	})
}

func TestRetry(t *testing.T) {
	fault := errors.New("fault")
	for name, c := range map[string]struct {
		attempt  func(context.Context) error
		want     error
		attempts int
		least    time.Duration
	}{
		"success":      {func(context.Context) error { return nil }, nil, 1, 0},
		"lasting":      {func(context.Context) error { return fault }, fault, 1, 0},
		"passing":      {func(context.Context) error { return &Transient{Err: fault} }, fault, Attempts, time.Second},
		"told to wait": {func(context.Context) error { return &Transient{fault, 25 * time.Second} }, fault, 3, 50 * time.Second},
		"silent":       {func(ctx context.Context) error { <-ctx.Done(); return fault }, context.DeadlineExceeded, 1, time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			start, attempts := time.Now(), 0
			err := Retry(t.Context(), time.Minute, func(ctx context.Context) error { attempts++; return c.attempt(ctx) })
			if took := time.Since(start); !errors.Is(err, c.want) || attempts != c.attempts || took < c.least || took > time.Minute {
				t.Errorf("%s: %v after %d attempts and %v", name, err, attempts, took)
			}
		})
	}
}
