package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/app/render"
)

const (
	// A screen is redrawn at most each minRedraw, and for its times at least each maxRedraw.
	minRedraw, maxRedraw = 100 * time.Millisecond, time.Second

	cursorHome, eraseLine, eraseBelow = "\x1b[H", "\x1b[K", "\x1b[J"
)

// watchStatus follows the daemon, across its restarts, until it is interrupted.
func watchStatus(link string, asJSON bool) error {
	s, err := fetchStatus()
	if err == nil && link != "" {
		link, err = narrow(s, link)
	}
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), unix.SIGINT, unix.SIGTERM)
	defer stop()
	if _, terminal := screenRows(); terminal && !asJSON {
		return redraw(ctx, link)
	}
	err = client.Client{}.Watch(ctx, func(e client.Event) error {
		if _, below := s.Links[e.Link]; link != "" && e.Link != "" && !below {
			return nil
		}
		if asJSON {
			return writeJSON(os.Stdout, e, "")
		}
		return show(render.Event(e, 0))
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// screenRows returns zero rows for a serial console, which does not know its size.
func screenRows() (rows int, terminal bool) {
	size, err := unix.IoctlGetWinsize(unix.Stdout, unix.TIOCGWINSZ)
	if err != nil || os.Getenv("TERM") == "dumb" {
		return 0, false
	}
	return int(size.Row), true
}

func redraw(ctx context.Context, link string) error {
	changed := make(chan struct{}, 1)
	go func() {
		_ = client.Client{}.Watch(ctx, func(client.Event) error { // without it, the timer still redraws
			select {
			case changed <- struct{}{}:
			default:
			}
			return nil
		})
	}()
	for {
		rows, _ := screenRows()
		if err := show(screen(frame(ctx, link), rows)); err != nil {
			return err
		}
		time.Sleep(minRedraw)
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-time.After(maxRedraw - minRedraw):
		}
	}
}

func frame(ctx context.Context, link string) string {
	s, err := client.Client{}.Status(ctx)
	if err == nil && link != "" {
		_, err = narrow(s, link)
	}
	if errors.Is(err, client.ErrNoDaemon) {
		return "The netup daemon is not running; waiting for it.\n"
	} else if err != nil {
		return render.Paragraph(err.Error())
	}
	return render.Status(s)
}

// screen draws text over the last one without flicker, and cuts off what would scroll.
func screen(text string, rows int) string {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	if fit := rows - 2; fit > 0 && len(lines) > fit+1 {
		lines = append(lines[:fit], fmt.Sprintf("(%d more lines; name a link to see it)", len(lines)-fit))
	}
	// Erasing comes first: after a full line it would take the last character with it.
	return cursorHome + eraseLine + strings.Join(lines, "\n"+eraseLine) + "\n" + eraseBelow
}
