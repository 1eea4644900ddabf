package dns

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/linux/atomicfile"
	"github.com/netup/netup/internal/linux/socket"
)

// systemd-resolved watches the files in which systemd-networkd describes each link. They are its
// only input that needs neither D-Bus nor a restart. While a link has one, systemd-resolved refuses
// all other settings for that link, so netup's files last only until D-Bus can take over.
const (
	linkDir = "/run/systemd/netif/links"
	// networkdMark is a symlink that systemd keeps while that unit is active.
	networkdMark = "/run/systemd/units/invocation:systemd-networkd.service"
)

func (s *system) networkdRuns() bool {
	_, err := os.Lstat(s.path(networkdMark))
	return err == nil
}

func (s *system) linkFile(index int) string {
	return filepath.Join(s.path(linkDir), strconv.Itoa(index))
}

// linkFiles returns the text of netup's own files, by link index.
func (s *system) linkFiles() map[int]string {
	files := map[int]string{}
	entries, _ := os.ReadDir(s.path(linkDir)) // it is made with the first file
	for _, entry := range entries {
		if index, err := strconv.Atoi(entry.Name()); err == nil {
			if text, _ := os.ReadFile(s.linkFile(index)); strings.HasPrefix(string(text), ownHeader) {
				files[index] = string(text)
			}
		}
	}
	return files
}

// writeLinkFiles leaves netup with a file for exactly these links.
func (s *system) writeLinkFiles(settings map[int]model.DNS) (err error) {
	old := s.linkFiles()
	for index, d := range settings {
		if text := linkText(d); text != old[index] {
			err = cmp.Or(err, os.MkdirAll(s.path(linkDir), 0o755), atomicfile.Write(s.linkFile(index), []byte(text), 0o644))
		}
		delete(old, index)
	}
	for index := range old {
		err = cmp.Or(err, os.Remove(s.linkFile(index)))
	}
	return err
}

func linkText(d model.DNS) string {
	var servers []string
	for _, server := range d.Servers {
		servers = append(servers, server.WithZone("").String())
	}
	return ownHeader + "ADMIN_STATE=configured\nOPER_STATE=routable\n" +
		"DNS=" + strings.Join(servers, " ") + "\nDOMAINS=" + strings.Join(d.Search, " ") + "\n"
}

// awaitResolved returns once systemd-resolved has read the files and has written its own
// resolv.conf. It does both before it answers any later question.
func (s *system) awaitResolved() error {
	conn, err := socket.DialUnix(socket.Stream, s.path(resolvedSocket))
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(s.limit)); err != nil {
		return err
	}
	if _, err := io.WriteString(conn, `{"method":"org.varlink.service.GetInfo"}`+"\x00"); err != nil {
		return err
	}
	_, err = bufio.NewReader(conn).ReadBytes(0)
	return err
}
