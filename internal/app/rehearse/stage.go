package rehearse

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/app/render"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/linux/socket"
)

const (
	sourcesFile = "/etc/network/sources.json"
	// stragglers is how long the links that "online" does not wait for get, before the final status.
	stragglers = 5 * time.Second
	// askLimit bounds the test connection and each status.
	askLimit = 20 * time.Second
)

// Stage is the first process in the namespaces. It reads its script from standard input.
func Stage() error {
	if err := confine(); err != nil {
		return err
	}
	var s script
	if err := json.NewDecoder(os.Stdin).Decode(&s); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	plan, late, err := s.install()
	if err != nil {
		return err
	}
	log := &journal{}
	network, err := startNetwork(plan, s.Names, late, log.note)
	if err != nil {
		return err
	}
	if s.Sources == nil {
		fmt.Printf("Rehearsing a built-in example; try your own with --config FILE.\n\n%s\n", example)
	}
	for _, line := range network.cast {
		fmt.Print(render.Paragraph(line))
	}
	fmt.Println()

	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	log.origin = clock.Now()
	if err := startDaemon(log, stop); err != nil {
		return err
	}
	go func() {
		if err := network.play(); err != nil {
			stop(err)
		}
	}()
	return s.judge(ctx, log, plan, network.server)
}

// install leaves the configuration where the daemon will look for it.
func (s script) install() (*kind.Plan, delays, error) {
	sources, late := s.Sources, delays{}
	if sources == nil {
		if err := os.WriteFile(config.DefaultFile, []byte(example), 0o644); err != nil {
			return nil, late, err
		}
		_, sources = config.Load(config.Options{Cmdline: new("")})
		late = exampleDelays
	}
	text, err := json.Marshal(sources)
	return sources.Rehearsal(), late, errors.Join(err, os.WriteFile(sourcesFile, text, 0o644))
}

func startDaemon(log *journal, stop context.CancelCauseFunc) error {
	cmd := &exec.Cmd{
		Path: self, Args: []string{"netup", "run", "--no-hooks"}, Env: []string{SourcesVariable + "=" + sourcesFile},
		Stdin: os.Stdin, Stdout: os.Stdout, // there is no /dev/null
	}
	output, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		for lines := bufio.NewReader(output); ; {
			line, err := lines.ReadString('\n')
			if err != nil {
				break
			}
			log.daemon(line)
		}
		_ = cmd.Wait()
		stop(fmt.Errorf("the daemon ended: %s", cmd.ProcessState))
	}()
	return nil
}

// judge waits for the outcome, and prints it below the final status.
func (s script) judge(ctx context.Context, log *journal, plan *kind.Plan, server []netip.AddrPort) error {
	limited, cancel := context.WithTimeout(ctx, s.Limit)
	defer cancel()
	verdict, failure := fmt.Sprintf("The machine did not come online within %s.", s.Limit), ErrFailed
	if (client.Client{}).Wait(limited, client.Condition{}, nil) == nil {
		verdict, failure = tryConnection(server, slices.ContainsFunc(plan.Links, func(l *model.Link) bool { return is[kind.VRF](plan.Specs[l.Name]) }))
		awaitStragglers(limited, plan)
	}
	status, err := currentStatus(ctx)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	log.close()
	fmt.Printf("\n%s\n", render.Status(status))
	for _, line := range slices.Concat([]string{verdict}, s.caveats(plan), s.Warnings) {
		fmt.Print(render.Paragraph(line))
	}
	return failure
}

func currentStatus(ctx context.Context) (*client.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	_ = client.Client{}.Wait(ctx, client.Condition{Configured: true}, nil) // it may still be starting; Status tells any failure
	return client.Client{}.Status(ctx)
}

// tryConnection holds netup to its word, in the first family that has a default route.
func tryConnection(server []netip.AddrPort, hasVRFs bool) (verdict string, failure error) {
	for _, to := range server {
		if !socket.Routable(to.Addr()) {
			continue
		}
		ctx, cancel := context.WithTimeout(context.Background(), askLimit)
		conn, err := socket.Dial(ctx, socket.Stream, to)
		cancel()
		if err != nil {
			return fmt.Sprintf("The machine came online, but its first connection failed: %v.", err), ErrFailed
		}
		_ = conn.Close()
		return "The machine came online, and its first connection through the gateway succeeded.", nil
	}
	if hasVRFs {
		return "The machine came online, but has no default route outside its VRFs.", nil
	}
	return "The machine came online, but has no default route: it reaches only its own networks.", nil
}

// awaitStragglers gives the links that lead somewhere a moment more.
func awaitStragglers(ctx context.Context, plan *kind.Plan) {
	ctx, cancel := context.WithTimeout(ctx, stragglers)
	defer cancel()
	var cond client.Condition
	if status, err := currentStatus(ctx); err == nil {
		for name, l := range status.Links {
			if spec := plan.Specs[name]; (spec == nil || spec.Traits().Uplink) && l.State == client.StateWaiting {
				cond.Links = append(cond.Links, name)
			}
		}
	}
	_ = client.Client{}.Wait(ctx, cond, nil) // the status shows those that did not make it
}

// caveats say what a success does not prove.
func (s script) caveats(plan *kind.Plan) (lines []string) {
	if s.Sources == nil {
		return nil
	}
	hooks := 0
	for _, l := range startedLinks(plan) {
		for _, stanza := range l.Ifupdown.Stanzas {
			hooks += len(stanza.Commands)
		}
		if spec, ok := plan.Specs[l.Name].(kind.Rehearsed); ok && is[kind.Tunnel](spec) && spec.FarEnd(0).Create.Kind == "" {
			lines = append(lines, l.Name+" names no far end, so what lies behind it cannot be rehearsed.")
		}
	}
	if hooks > 0 {
		lines = append(lines, fmt.Sprintf("Hook commands that were not run: %d.", hooks))
	}
	return append(lines, "The stand-ins fit the configuration, so a wrong address or VLAN id passes too.")
}

// journal prints the bring-up as it happens, with the time since the daemon was started.
type journal struct {
	origin clock.Instant
	mu     sync.Mutex
	closed bool
}

func (j *journal) note(text string) { j.print("(" + text + ")") }

func (j *journal) daemon(line string) { j.print(strings.TrimSpace(line)) }

func (j *journal) print(text string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.closed {
		fmt.Print(render.Event(client.Event{At: clock.Now().Seconds(), Level: client.LevelInfo, Text: text}, j.origin.Seconds()))
	}
}

func (j *journal) close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed = true
}
