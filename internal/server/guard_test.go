package server

import (
	"crypto/tls"
	"errors"
	"net"
	"strconv"
	"testing"

	"github.com/cambium-retrieve/retrieve/internal/service"
)

func TestOnlyLoopbackGoesWithoutTLS(t *testing.T) {
	plain, secure := new(Server), &Server{Config: Config{Certificate: new(tls.Certificate)}}
	for ip, loopback := range map[string]bool{"127.0.0.1": true, "::1": true, "": false, "0.0.0.0": false, "::": false, "192.0.2.1": false} {
		addr := &net.TCPAddr{IP: net.ParseIP(ip)}
		if err := plain.mayListen(addr); (err == nil) != loopback || secure.mayListen(addr) != nil {
			t.Errorf("%q: %v", ip, err)
		}
	}
}

func TestOpenRequestsAreBounded(t *testing.T) {
	var f inFlight
	enter := func(principal string, want error) {
		t.Helper()
		if err := f.enter(principal); !errors.Is(err, want) {
			t.Fatalf("with %d open, %s got %v, want %v", f.total, principal, err, want)
		}
	}
	for range maxInFlightEach {
		enter("alice", nil)
	}
	enter("alice", errTooMany)
	for i := range maxInFlight - maxInFlightEach {
		enter(strconv.Itoa(i), nil)
	}
	enter("bob", service.ErrBusy)
	f.leave("0")
	enter("bob", nil)
	if _, kept := f.each["0"]; kept {
		t.Error("a principal with nothing open is remembered")
	}
}
