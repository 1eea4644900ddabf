package hooks

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

const (
	// tailSize is how much of a command's output is kept.
	tailSize = 512
	// readPause follows each read, so that a command that prints without end costs netup little.
	readPause = 5 * time.Millisecond
	// pipeSize is the most that a pipe holds.
	pipeSize = 64 << 10
	// spareReaderFD is above the descriptors that a shell script can name.
	spareReaderFD = 10
)

// output keeps the end of what a command prints.
type output struct {
	command  command
	progress func(world.HookProgress)
	tail     []byte
}

func newOutput(c command, progress func(world.HookProgress)) *output {
	o := &output{command: c, progress: progress}
	if progress != nil {
		progress(world.HookProgress{Text: c.text, Private: c.private})
	}
	return o
}

func (o *output) add(p []byte) {
	o.tail = append(o.tail, p[max(0, len(p)-tailSize):]...)
	o.tail = o.tail[max(0, len(o.tail)-tailSize):]
	if o.progress != nil && len(p) > 0 {
		o.progress(world.HookProgress{Text: o.command.text + ": " + o.String(), Private: o.command.private})
	}
}

// String returns one line that is safe for a terminal, and has no key.
func (o *output) String() string {
	line, _ := model.HideKeys(strings.Join(strings.Fields(string(o.tail)), " "))
	return model.Printable(line)
}

// pipe carries a command's output. No writer may ever find it without a reader: SIGPIPE would kill
// a daemon that the hook has started, or the hook itself when netup is restarted.
type pipe struct {
	reader, writer *os.File
	// spare is a second reader, which the command inherits. It is opened anew, not duplicated,
	// because a child's descriptor is made blocking and reader must not be.
	spare  *os.File
	out    *output
	buffer []byte
	done   chan struct{}
}

func openPipe(out *output) (*pipe, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p := &pipe{reader: reader, writer: writer, out: out, buffer: make([]byte, pipeSize), done: make(chan struct{})}
	p.withReader(func(fd int) { p.spare, err = os.Open("/proc/self/fd/" + strconv.Itoa(fd)) })
	if err != nil {
		reader.Close()
		writer.Close()
		return nil, err
	}
	go p.collect()
	return p, nil
}

func (p *pipe) withReader(use func(fd int)) {
	conn, _ := p.reader.SyscallConn() // both fail only on a closed file
	_ = conn.Control(func(fd uintptr) { use(int(fd)) })
}

func (p *pipe) attach(cmd *exec.Cmd) {
	cmd.Stdout, cmd.Stderr = p.writer, p.writer
	cmd.ExtraFiles = append(make([]*os.File, spareReaderFD-3), p.spare)
}

func (p *pipe) collect() {
	defer close(p.done)
	for {
		n, err := p.reader.Read(p.buffer)
		p.out.add(p.buffer[:n])
		if err != nil {
			return
		}
		if len(p.out.tail) == tailSize {
			time.Sleep(readPause)
		}
	}
}

// finish takes the last of the output, once the command has ended.
func (p *pipe) finish() {
	defer p.reader.Close()
	defer p.spare.Close()
	p.writer.Close()
	_ = p.reader.SetReadDeadline(time.Now()) // a pipe has deadlines
	<-p.done
	// One read empties the pipe, and the next finds its end unless a writer is left.
	for range 2 {
		if ended := p.readReady(); ended {
			return
		}
	}
	p.discardRest()
}

// readReady reads without waiting.
func (p *pipe) readReady() (ended bool) {
	var n int
	p.withReader(func(fd int) { n, _ = syscall.Read(fd, p.buffer) }) // -1 when it is empty but open
	p.out.add(p.buffer[:max(n, 0)])
	return n == 0
}

// discardRest gives the pipe to a process that outlives netup and ends with the last writer.
func (p *pipe) discardRest() {
	cat := exec.Command("/bin/sh", "-c", "exec cat")
	cat.Env, cat.Dir, cat.Stdin = []string{searchPath}, "/", p.spare
	cat.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if cat.Start() == nil {
		go func() { _ = cat.Wait() }()
	}
}
