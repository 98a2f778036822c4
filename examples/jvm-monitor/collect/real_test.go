package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestOnlyOneProcessCanBeNamed(t *testing.T) {
	t.Setenv("PATH", "")
	for _, pid := range []string{"0", "-1", "Shop", "12@host"} {
		if _, err := attach(pid); err == nil || !strings.Contains(err.Error(), "is not a process id") {
			t.Errorf("attaching to %q gave %v", pid, err)
		}
	}
}

func TestAJVMThatHasEndedGetsNoSignal(t *testing.T) {
	tools := t.TempDir()
	t.Setenv("PATH", tools)
	for name, script := range map[string]string{"jstat": "exit 1", "jcmd": `: >"$0.ran"`} {
		if err := os.WriteFile(filepath.Join(tools, name), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	jvm := realJVM{pid: "4711"}
	if err := jvm.collect(newReport(), time.Now()); err == nil || jvm.runs() {
		t.Error("it seems to run")
	}
	if err := jvm.detach(); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(filepath.Join(tools, "jcmd.ran")); err == nil {
		t.Error("jcmd was run")
	}
}
