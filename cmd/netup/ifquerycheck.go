package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
)

// queryJSON is a link as ifupdown2's ifquery prints it. An option has a text, or a list of them if it is repeated.
type queryJSON struct {
	Name     string         `json:"name"`
	Method   string         `json:"addr_method,omitempty"`
	Family   string         `json:"addr_family,omitempty"`
	Auto     bool           `json:"auto,omitempty"`
	Config   map[string]any `json:"config"`
	Verdicts map[string]any `json:"config_status,omitzero"`
	Verdict  string         `json:"status,omitempty"`
}

// queryAsIfupdown2 prints the links as JSON, or with check says of each whether it runs as the file has it.
func (s *selection) queryAsIfupdown2(words []string, check, asJSON bool) error {
	var status *client.Status
	differs := map[string]bool{}
	if check {
		var err error
		if status, err = fetchStatus(); err != nil {
			return err
		}
		if s.file != "" {
			if err := daemonReads(status, s.file); err != nil {
				return err
			}
		}
		// The daemon refuses this to users other than root, and for a file with errors, which load reports.
		changes, _ := admin.Reload(context.Background(), true, 0)
		for _, c := range changes {
			differs[c.Link] = differs[c.Link] || !c.Warning
		}
	}
	chosen, ok := s.choose(s.load(status), words, "auto")
	var text strings.Builder
	links := []queryJSON{}
	for _, i := range chosen {
		verdict := ""
		if check {
			if verdict = "pass"; differs[i.link.Name] || !built(status.Links[i.link.Name], i.link) {
				verdict, ok = "fail", false
			}
		}
		links = append(links, describeAsJSON(i, verdict))
		fmt.Fprintf(&text, "%-68s [%s]\n", model.Printable("iface "+i.name), verdict)
	}
	if asJSON {
		return cmp.Or(writeJSON(os.Stdout, links, "  "), succeedIf(ok && !s.faulty))
	}
	return cmp.Or(show(text.String()), succeedIf(ok && !s.faulty))
}

// built reports whether the link is made, in its master and up. Like ifupdown2, it does not ask for carrier or a lease.
func built(l client.Link, wanted *model.Link) bool {
	if l.Index == 0 || l.State == client.StateFailed || l.State == client.StateDown && !wanted.KeepDown {
		return false
	}
	unbuilt := []reason.Code{reason.NameTaken, reason.ParentNotReady, reason.MasterNotReady, reason.EnslavedElsewhere, reason.ChangeFailed, reason.Rebuilding, reason.GoingDown}
	return len(l.Reasons) == 0 || !slices.Contains(unbuilt, reason.Code(l.Reasons[0].Code))
}

func describeAsJSON(i iface, verdict string) queryJSON {
	q := queryJSON{Name: i.name, Auto: slices.Contains(i.classes, "auto"), Config: map[string]any{}, Verdict: verdict}
	if verdict != "" {
		q.Verdicts = map[string]any{}
	}
	values := map[string][]string{}
	for _, stanza := range i.stanzas {
		q.Method, q.Family = cmp.Or(q.Method, stanza.Method), cmp.Or(q.Family, stanza.Family)
		for _, o := range stanza.Options {
			values[o.Name] = append(values[o.Name], o.Value)
		}
		for _, c := range stanza.Commands {
			values[c.Phase.String()] = append(values[c.Phase.String()], c.Text)
		}
	}
	oneOrAll := func(texts []string) any {
		if len(texts) == 1 {
			return texts[0]
		}
		return texts
	}
	for name, texts := range values {
		if q.Config[name] = oneOrAll(texts); verdict != "" {
			q.Verdicts[name] = oneOrAll(slices.Repeat([]string{verdict}, len(texts)))
		}
	}
	return q
}
