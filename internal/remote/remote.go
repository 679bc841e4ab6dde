// Package remote holds what the clients of Qdrant and of embedding servers
// share: which addresses may be given a key, and how a call is retried.
package remote

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/cambium-retrieve/retrieve/internal/problem"
)

// ParseURL reads the address of a service, which is to be sent key unless that
// is empty. Its errors never quote the address, which may hold a secret.
func ParseURL(service, address, key string) (*url.URL, error) {
	refuse := func(fault, remedy string) (*url.URL, error) {
		return nil, &problem.Input{Problem: "the " + service + " " + fault, Remedy: remedy}
	}
	u, err := url.Parse(strings.TrimSpace(address))
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return refuse("URL is not valid", "write it as http://HOST:PORT or https://HOST:PORT")
	case u.User != nil:
		return refuse("URL holds a user or password", "give an API key apart from it")
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return refuse("API key holds a space or a character that is not ASCII", "copy it again")
	case key != "" && u.Scheme == "http" && !Loopback(u):
		return refuse("API key would be sent in clear to "+u.Host, "use an https URL")
	}
	return u, nil
}

// Loopback reports whether u names this machine.
func Loopback(u *url.URL) bool {
	addr, _ := netip.ParseAddr(u.Hostname())
	return addr.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")
}

// Attempts is the most that [Retry] makes.
const Attempts = 5

// Transient marks a failure that may pass. After is how long the server asked
// to be left alone, or zero.
type Transient struct {
	Err   error
	After time.Duration
}

func (t *Transient) Error() string { return t.Err.Error() }
func (t *Transient) Unwrap() error { return t.Err }

// Retry calls attempt until it ends in anything but a [Transient], waiting
// longer each time. All attempts and waits together take at most timeout.
func Retry(parent context.Context, timeout time.Duration, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(parent, timeout)
	defer cancel()
	deadline, _ := ctx.Deadline()
	waits := backoff.ExponentialBackOff{
		InitialInterval: 100 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.25, MaxInterval: timeout,
	}
	for n := 1; ; n++ {
		err := attempt(ctx)
		if err == nil {
			return nil
		}
		if !time.Now().Before(deadline) {
			return fmt.Errorf("no answer in time: %w", context.DeadlineExceeded)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		transient, ok := errors.AsType[*Transient](err)
		if !ok {
			return err
		}
		wait := max(waits.NextBackOff(), transient.After)
		if n == Attempts || wait > time.Until(deadline) {
			return fmt.Errorf("%w (gave up after attempt %d)", transient.Err, n)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
