package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"
)

// Run runs a command to its end. If it fails, the error holds what it printed.
func Run(ctx context.Context, name string, args ...string) error {
	cmd := exec.CommandContext(ctx, name, args...)
	if printed, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", cmd, err, printed)
	}
	return nil
}

// Server is a process that runs until it is killed.
type Server struct{ cmd *exec.Cmd }

// Serve starts a server in dir, which it makes. What it prints goes to a file beside dir.
func Serve(ctx context.Context, dir, name string, args ...string) (Server, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Server{}, err
	}
	log, err := os.Create(dir + ".log")
	if err != nil {
		return Server{}, err
	}
	defer log.Close()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	return Server{cmd}, cmd.Start()
}

// Kill ends the server without warning.
func (s Server) Kill() {
	_ = s.cmd.Process.Kill() // fails if it has ended
	_ = s.cmd.Wait()         // reports the signal
}

// Anonymous returns the server's resident memory in bytes, without the files that it has mapped.
func (s Server) Anonymous() (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	return statusBytes(status, "RssAnon:")
}

// PID returns the server's process ID.
func (s Server) PID() int { return s.cmd.Process.Pid }

// CPU returns the processor time that the server has used.
func (s Server) CPU() (time.Duration, error) { return ProcessCPU(s.cmd.Process.Pid) }

// Await repeats try until it succeeds, for up to a minute.
func Await(ctx context.Context, try func() error) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		if err := try(); err == nil {
			return nil
		} else if ctx.Err() != nil {
			return errors.Join(ctx.Err(), err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}
