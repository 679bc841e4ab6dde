package backends

import (
	"context"
	"math"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// A Fault decides what becomes of a request to Qdrant. It may change the
// request, call forward to pass it on, and change or withhold the reply.
type Fault func(ctx context.Context, request proto.Message, forward Forward) (proto.Message, error)

// Forward sends the request to the server.
type Forward func() (proto.Message, error)

// A Proxy stands before a [Server] and injects faults.
type Proxy struct {
	Address string // host and port

	net.Listener
	fault atomic.Pointer[Fault]
	down  atomic.Bool
	conns sync.Map
}

// Proxy starts a proxy that lasts as long as the test.
func (s *Server) Proxy(t testing.TB, options ...grpc.ServerOption) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{Address: listener.Addr().String(), Listener: listener}
	p.Inject(nil)
	relay := func(_ any, stream grpc.ServerStream) error {
		method, _ := grpc.MethodFromServerStream(stream)
		request, reply := messages(method)
		if err := stream.RecvMsg(request); err != nil {
			return err
		}
		answer, err := (*p.fault.Load())(stream.Context(), request, func() (proto.Message, error) {
			return reply, s.Conn.Invoke(t.Context(), method, request, reply)
		})
		if err != nil {
			return err
		}
		return stream.SendMsg(answer)
	}
	server := grpc.NewServer(append(options, grpc.UnknownServiceHandler(relay), grpc.MaxRecvMsgSize(math.MaxInt32))...)
	go server.Serve(p) //nolint:errcheck // it ends when the test stops it
	t.Cleanup(server.Stop)
	return p
}

// messages returns an empty request and reply for a method such as "/qdrant.Points/Get".
func messages(method string) (request, reply proto.Message) {
	name := protoreflect.FullName(strings.ReplaceAll(method[1:], "/", "."))
	descriptor, _ := protoregistry.GlobalFiles.FindDescriptorByName(name)
	empty := func(d protoreflect.MessageDescriptor) proto.Message {
		message, _ := protoregistry.GlobalTypes.FindMessageByName(d.FullName())
		return message.New().Interface()
	}
	call := descriptor.(protoreflect.MethodDescriptor)
	return empty(call.Input()), empty(call.Output())
}

// Inject applies fault to every request from now on. With nil, all pass.
func (p *Proxy) Inject(fault Fault) {
	if fault == nil {
		fault = func(_ context.Context, _ proto.Message, forward Forward) (proto.Message, error) { return forward() }
	}
	p.fault.Store(&fault)
}

// Cut drops every open connection.
func (p *Proxy) Cut() {
	for conn := range p.conns.Range {
		p.conns.Delete(conn)
		conn.(net.Conn).Close()
	}
}

// SetDown starts or ends an outage, in which no connection lasts.
func (p *Proxy) SetDown(down bool) {
	p.down.Store(down)
	p.Cut()
}

// Accept implements [net.Listener].
func (p *Proxy) Accept() (net.Conn, error) {
	conn, err := p.Listener.Accept()
	if err == nil {
		p.conns.Store(conn, nil)
		if p.down.Load() {
			p.Cut()
		}
	}
	return conn, err
}
