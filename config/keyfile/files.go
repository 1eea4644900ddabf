package keyfile

import (
	"cmp"
	"os"
	"path"
	"strings"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

const suffix = ".nmconnection"

// load reads the files, and keeps those that no other replaces.
func (r *reader) load(dirs []string) {
	standard := dirs == nil
	if standard {
		dirs = Dirs
		r.checkDaemonConf()
	}
	deleted, first, count := map[string]bool{}, map[string]*profile{}, 0
	for _, dir := range dirs {
		paths := r.files.Glob(path.Join(input.Literal(dir), "*"))
		if count += len(paths); count > input.MaxFiles {
			r.report(model.Error, model.Pos{File: dir}, "it is not read: the most that netup takes is %d files", input.MaxFiles)
			return
		}
		for _, file := range paths {
			if uuid, isMeta := strings.CutSuffix(path.Base(file), ".nmmeta"); isMeta {
				if _, identity, _ := r.files.Read(file, maxLine); identity == os.DevNull {
					deleted[uuid] = true
				}
			}
		}
		for _, file := range paths {
			if !isProfile(path.Base(file), !standard || dir == adminDir) {
				continue
			}
			p := r.open(file, standard)
			if p == nil || deleted[p.uuid] {
				continue
			}
			identity := cmp.Or(p.uuid, path.Base(file))
			if earlier := first[identity]; earlier != nil {
				p.yieldTo(earlier)
				continue
			}
			first[identity], r.byUUID[p.uuid], r.profiles = p, p, append(r.profiles, p)
		}
	}
}

// isProfile tells a profile from the backups, temporary files and certificates that lie beside it.
func isProfile(name string, anySuffix bool) bool {
	ext := path.Ext(name)
	if name[0] == '.' || !anySuffix {
		return name[0] != '.' && ext == suffix
	}
	temporary := len(ext) == len(".XXXXXX") && !strings.ContainsFunc(ext[1:], func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9')
	})
	return !temporary && !strings.HasSuffix(name, "~") && !strings.EqualFold(ext, ".pem") && !strings.EqualFold(ext, ".der")
}

// open returns nil for a file that holds no profile.
func (r *reader) open(file string, checkAccess bool) *profile {
	pos := model.Pos{File: file}
	text, identity, err := r.files.Read(file, r.room)
	r.room -= len(text)
	if err != nil {
		r.report(model.Error, pos, "cannot be read: %v", err)
		return nil
	}
	if identity == os.DevNull {
		return nil
	}
	if access := r.files.Access(file); checkAccess && (access.Mode&0o077 != 0 || access.Owner != 0) {
		r.report(model.Error, pos, `it has mode %04o and owner %d, so NetworkManager skips it, and netup too; run "chmod 600" and "chown root" on it`, uint32(access.Mode), access.Owner)
		return nil
	}
	p := r.split(file, text)
	if p.groups == nil && p.problems == nil {
		r.report(model.Warning, pos, "the file holds no profile; remove it")
		return nil
	}
	uuid := p.group("connection").text("uuid")
	p.uuid = strings.ToLower(uuid.Value)
	if p.uuid != "" && !isUUID(p.uuid) {
		p.errorf(&uuid, `%s is no UUID, so NetworkManager skips the file; remove the line, or take one from "uuidgen"`, value.Quote(uuid.Value))
	}
	return p
}

func isUUID(s string) bool {
	digits := strings.ReplaceAll(s, "-", "")
	return (len(digits) == 32 || len(digits) == 40) && strings.Trim(digits, "0123456789abcdefABCDEF") == ""
}

// yieldTo is silent between folders, where to replace a file is the purpose.
func (p *profile) yieldTo(earlier *profile) {
	if path.Dir(p.path) != path.Dir(earlier.path) {
		return
	}
	severity, own, other := model.Error, p.group("connection"), earlier.group("connection")
	if own.raw("interface-name").Value == other.raw("interface-name").Value {
		severity = model.Warning
	}
	p.report(severity, cmp.Or(own.raw("uuid").Pos, p.link.Pos), "the file is not used: %s has the same uuid; remove one, or give each its own", earlier.path)
}

// checkDaemonConf warns of what NetworkManager's own configuration says about the profiles.
func (r *reader) checkDaemonConf() {
	for _, pattern := range []string{"/usr/lib/NetworkManager/conf.d/*.conf", "/run/NetworkManager/conf.d/*.conf",
		"/etc/NetworkManager/NetworkManager.conf", "/etc/NetworkManager/conf.d/*.conf"} {
		for _, file := range r.files.Glob(pattern) {
			text, _, _ := r.files.Read(file, r.room) // One that cannot be read has no effect on the plan either.
			r.room -= len(text)
			for _, g := range r.split(file, text).groups {
				for _, e := range g.entries {
					key := strings.TrimRight(e.key, "+-")
					isDefault := strings.HasPrefix(g.name, "connection") && strings.Contains(key, ".") && !strings.HasPrefix(key, "wifi.")
					if e.Value != "" && key+"="+e.Value != "ipv4.dhcp-client-id=mac" && (isDefault || key == "unmanaged-devices" || key == "no-auto-default") {
						r.report(model.Warning, e.Pos, "%s is not applied: netup reads only the profiles; state it in those", value.Quote(key))
					}
				}
			}
		}
	}
}
