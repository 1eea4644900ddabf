package config

import (
	"io/fs"
	"os"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/internal/core/model"
)

// Copy is a file for an image.
type Copy struct {
	Path, Text string
	Source     model.Source
	Mode       fs.FileMode
	// Null makes it a link to /dev/null.
	Null bool
}

// Copies returns the files with which an image reads what s has read. They have no secret but the keys of tunnels.
func (s *Sources) Copies() ([]Copy, error) {
	var all []Copy
	for i := range s.files {
		f := &s.files[i]
		if f.Fault != "" || f.Absent || f.isFolder() || f.Path == os.DevNull {
			continue
		}
		c := Copy{Path: string(f.Path), Text: string(f.Text), Source: f.Source, Mode: 0o600, Null: f.Identity == os.DevNull}
		if f.Source == model.Interfaces || f.Modified != 0 {
			var err error
			if c.Text, err = readFile(c.Path, input.MaxText); err != nil {
				return nil, &fs.PathError{Op: "read", Path: c.Path, Err: err}
			}
		} else if f.Access.Mode != 0 {
			c.Mode = f.Access.Mode
		}
		all = append(all, c)
	}
	if s.host == nil {
		return all, nil
	}
	for _, c := range s.choices {
		if c.Source != model.Interfaces {
			all = append(all, Copy{Path: Switch(c.Source), Mode: 0o644})
		}
	}
	return append(all,
		Copy{Path: imageHostDir + "machine-id", Text: s.host.MachineID + "\n", Mode: 0o644},
		Copy{Path: imageHostDir + "hostname", Text: string(s.host.Name) + "\n", Mode: 0o644}), nil
}
