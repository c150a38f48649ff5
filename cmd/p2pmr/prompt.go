package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/peterh/liner"

	"github.com/p2pmr/p2pmr/api/home"
)

// prompt reads statements at a terminal.
type prompt struct {
	// language names the history's file.
	language string
	label    func() string
	complete func(text string) bool
	// names are what Tab offers.
	names func(context.Context) []string
	run   func(ctx context.Context, text string) error
	quit  error
}

// loop runs statements until the user leaves. Ctrl-C drops what has been typed, or stops what runs.
func (p prompt) loop(ctx context.Context) error {
	signal.Reset(syscall.SIGINT) // it no longer ends the command
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, syscall.SIGINT)
	editor := p.newEditor(ctx)
	defer editor.Close()
	for {
		text, err := p.read(ctx, editor)
		if errors.Is(err, io.EOF) {
			fmt.Println()
			return nil
		} else if err != nil {
			return err
		}
		p.remember(editor, text)
		running, cancel := context.WithCancelCause(ctx)
		go func() {
			select {
			case <-interrupts:
				cancel(errInterrupted)
			case <-running.Done():
			}
		}()
		err = p.run(running, text)
		if cancel(nil); errors.Is(err, p.quit) {
			return nil
		} else if err != nil {
			fmt.Fprintln(os.Stderr, "\r\x1b[Kerror:", tame(abridge(err.Error())))
		}
	}
}

func (p prompt) newEditor(ctx context.Context) *liner.State {
	editor := liner.NewLiner()
	editor.SetCtrlCAborts(true)
	editor.SetMultiLineMode(true)
	editor.SetTabCompletionStyle(liner.TabPrints)
	editor.SetWordCompleter(func(line string, at int) (head string, found []string, tail string) {
		head, tail = string([]rune(line)[:at]), string([]rune(line)[at:])
		start := strings.LastIndexAny(head, " \t,()=<>+-*/.") + 1
		if start == len(head) { // a pasted indent
			return head, []string{"  "}, tail
		}
		for _, name := range p.names(ctx) {
			if strings.HasPrefix(strings.ToLower(name), strings.ToLower(head[start:])) {
				found = append(found, oneLine(name))
			}
		}
		return head[:start], found, tail
	})
	// A prompt works without its history.
	saved, _ := os.ReadFile(home.History(p.language))
	_, _ = editor.ReadHistory(bytes.NewReader(saved))
	return editor
}

// read returns the lines up to the end of a statement.
func (p prompt) read(ctx context.Context, editor *liner.State) (text string, _ error) {
	type answer struct {
		line string
		err  error
	}
	for strings.TrimSpace(text) == "" || !p.complete(text) {
		label, answers := oneLine(p.label())+"> ", make(chan answer, 1)
		if strings.TrimSpace(text) == "" {
			text = ""
		} else {
			label = fmt.Sprintf("%*s", len(label), "> ")
		}
		go func() {
			line, err := editor.Prompt(label)
			answers <- answer{line, err}
		}()
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case a := <-answers:
			if text += a.line + "\n"; errors.Is(a.err, liner.ErrPromptAborted) {
				text = ""
			} else if a.err != nil {
				return "", a.err
			}
		}
	}
	return text, nil
}

// remember adds a statement to the history: as one line, unless a comment would then hide the rest.
func (p prompt) remember(editor *liner.State, text string) {
	if text = strings.TrimSpace(text); !strings.Contains(text, "--") {
		text = strings.ReplaceAll(text, "\n", " ")
	}
	for line := range strings.SplitSeq(text, "\n") {
		editor.AppendHistory(line)
	}
	var saved bytes.Buffer
	if path := home.History(p.language); path != "" && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_, _ = editor.WriteHistory(&saved)           // a buffer takes all
		_ = os.WriteFile(path, saved.Bytes(), 0o600) // a prompt works without its history
	}
}
