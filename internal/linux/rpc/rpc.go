// Package rpc is what both ends of the control protocol share: its messages, and the way to the
// daemon's socket. docs/protocol.md describes the protocol.
package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
)

// Version changes only when an old client could misread a new daemon.
const Version = 1

// Op is what a request asks for.
type Op string

// The operations. All but the first three are for root.
const (
	OpStatus  Op = "status"
	OpWait    Op = "wait"
	OpWatch   Op = "watch"
	OpUp      Op = "up"
	OpDown    Op = "down"
	OpRenew   Op = "renew"
	OpReload  Op = "reload"
	OpConfirm Op = "confirm"
	OpLeave   Op = "leave"
)

// Request is the one line that a client sends on a connection.
type Request struct {
	Version     int       `json:"version"`
	Op          Op        `json:"op"`
	For         Condition `json:"for,omitzero"`
	Links       []string  `json:"links,omitempty"`
	DryRun      bool      `json:"dry_run,omitempty"`
	RevertAfter float64   `json:"revert_after,omitempty"`
	Handover    string    `json:"handover,omitempty"`
}

// Condition converts to and from world.Condition.
type Condition struct {
	Links      []string     `json:"links,omitempty"`
	Any        bool         `json:"any,omitempty"`
	RouteTo    []netip.Addr `json:"route_to,omitempty"`
	Configured bool         `json:"configured,omitempty"`
	VRF        string       `json:"vrf,omitempty"`
}

// Reply is one line of an answer. The last line has Done or Error.
type Reply[T any] struct {
	Data  *T     `json:"data,omitempty"`
	Done  bool   `json:"done,omitempty"`
	Error *Error `json:"error,omitempty"`
}

// Code is the stable part of an Error.
type Code string

// The error codes.
const (
	CodeBadRequest Code = "bad-request"
	CodeVersion    Code = "version"
	CodeDenied     Code = "denied"
	CodeBusy       Code = "busy"
	CodeStopping   Code = "stopping"
	CodeFailed     Code = "failed"
)

// Error is the daemon's refusal.
type Error struct {
	Code Code   `json:"code"`
	Text string `json:"text"`
}

func (e *Error) Error() string { return e.Text }

// Is makes a daemon that is stopping count as none.
func (e *Error) Is(target error) bool { return target == ErrNoDaemon && e.Code == CodeStopping }

// ErrNoDaemon says that nothing listens, or that the daemon went away before it had answered.
var ErrNoDaemon = errors.New("the netup daemon is not running")

// Exchange sends a request, passes each datum of the answer to each, and closes conn.
func Exchange[T any](ctx context.Context, conn io.ReadWriteCloser, req Request, each func(T) error) error {
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	req.Version = Version
	// A daemon that refuses early closes before it has read, and its reason is still there to be read.
	_ = json.NewEncoder(conn).Encode(req)
	for answer := json.NewDecoder(conn); ; {
		var reply Reply[T]
		if err := answer.Decode(&reply); err != nil {
			return broken(ctx, err)
		}
		switch {
		case reply.Error != nil:
			return reply.Error
		case reply.Done:
			return nil
		case reply.Data != nil && each != nil:
			if err := each(*reply.Data); err != nil {
				return err
			}
		}
	}
}

func broken(ctx context.Context, err error) error {
	_, syntax := errors.AsType[*json.SyntaxError](err)
	_, shape := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case syntax || shape:
		return fmt.Errorf("cannot read the daemon's answer: %w", err)
	}
	return fmt.Errorf("%w: it stopped before it had answered", ErrNoDaemon)
}

// Call dials once, and then is Exchange.
func Call[T any](ctx context.Context, path string, req Request, each func(T) error) error {
	conn, err := Dial(ctx, path)
	if err != nil {
		return err
	}
	return Exchange(ctx, conn, req, each)
}
