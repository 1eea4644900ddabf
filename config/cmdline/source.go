package cmdline

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/linux/atomicfile"
)

// maxSize is the most text that the arguments may have. The kernel's own line has 2 to 4 KiB.
const maxSize = 1 << 20

const blanks = " \t\n\r\v\f\x00"

// Read joins the system's arguments: dracut's drop-in files and the kernel's line, in dracut's order.
func Read() (string, []model.Problem) { return read("/") }

func read(root string) (string, []model.Problem) {
	var texts []string
	var problems []model.Problem
	for _, pattern := range []string{"etc/cmdline.d/*.conf", "etc/cmdline", "proc/cmdline", "run/initramfs/cmdline.d/*.conf"} {
		paths, _ := filepath.Glob(filepath.Join(root, pattern)) // the patterns are well formed
		for _, path := range paths {
			text, err := readSource(path)
			if err != nil && !atomicfile.Absent(err) {
				problems = append(problems, model.Problem{Pos: model.Pos{File: path}, Text: "cannot read kernel arguments: " + err.Error()})
			} else if text != "" {
				texts = append(texts, text)
			}
		}
	}
	return strings.Join(texts, " "), problems
}

// readSource closes an open quote, so that it cannot swallow the next source.
func readSource(path string) (string, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO must not block
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxSize {
		return "", fmt.Errorf("the file is over the limit of %d MiB", maxSize>>20)
	}
	text := trim(string(data))
	if strings.Count(text, `"`)%2 == 1 {
		text += `"`
	}
	return text, nil
}

func trim(text string) string { return strings.Trim(strings.TrimPrefix(text, "\ufeff"), blanks) }

// Words splits arguments at white space. Double quotes protect white space, and are dropped.
func Words(text string) (words []string) {
	var word []byte
	quoted := false
	end := func() {
		if len(word) > 0 {
			words, word = append(words, string(word)), word[:0]
		}
	}
	for _, c := range []byte(trim(text)) {
		switch {
		case c == '"':
			quoted = !quoted
		case !quoted && strings.IndexByte(blanks, c) >= 0:
			end()
		default:
			word = append(word, c)
		}
	}
	end()
	return words
}

// argument is one word.
type argument struct {
	word, value string
	// order is its place on the line, and faults how many problems it has had.
	order, faults int
	// link is the one that it is for, as soon as that is known.
	link string
}

func (a *argument) pos() model.Pos { return model.Pos{Arg: a.word} }

// arguments holds the words of each key, in order. A key has "-" for every "_".
type arguments map[string][]*argument

func index(text string) arguments {
	args := arguments{}
	for i, word := range Words(text) {
		key, val, _ := strings.Cut(word, "=")
		if key = strings.ReplaceAll(key, "_", "-"); strings.EqualFold(key, bootIF) {
			key = bootIF
		}
		args[key] = append(args[key], &argument{word: word, value: val, order: i})
	}
	return args
}

// last returns the last argument with one of the keys. Without one, its word and value are empty.
func (args arguments) last(keys ...string) *argument {
	last := &argument{order: -1}
	for _, key := range keys {
		if list := args[key]; len(list) > 0 && list[len(list)-1].order > last.order {
			last = list[len(list)-1]
		}
	}
	return last
}

func (args arguments) boolean(key string, absent bool) bool {
	switch a := args.last(key); a.value {
	case "0", "no", "off", "false":
		return false
	default:
		return a.word != "" || absent
	}
}
