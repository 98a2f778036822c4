package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A realJVM is watched through the JDK's tools: a flight recording for its methods, and jstat for its memory.
type realJVM struct {
	pid, name string
	flags     []string
	recording string // as jcmd's argument
	profile   profile
}

func attach(pid string) (*realJVM, error) {
	// To jcmd, 0 means every JVM, and a word every one of that name.
	if n, err := strconv.Atoi(pid); err != nil || n <= 0 {
		return nil, fmt.Errorf("%q is not a process id", pid)
	}
	j := &realJVM{pid: pid, name: "real-" + pid, recording: fmt.Sprint("name=millrace-", os.Getpid())}
	if _, err := j.gcFigures(); err != nil { // first, as in runs
		return nil, fmt.Errorf("process %s is not a JVM of yours: %w", pid, err)
	}
	flags, err := j.jcmd("-XX:", "VM.flags")
	if err != nil {
		return nil, err
	}
	j.flags = strings.Fields(flags[strings.Index(flags, "-XX:"):])
	j.profile = profile{until: time.Now(), stacks: map[int64][]string{}}
	_, err = j.jcmd("Started recording", "JFR.start", j.recording, "settings=none", "maxage=1m",
		"+jdk.ExecutionSample#enabled=true", fmt.Sprintf("+jdk.ExecutionSample#period=%dms", sampleMillis))
	return j, err
}

// runs asks jstat, which only reads a file. That must come before jcmd, whose signal would end any other program
// with this process id.
func (j *realJVM) runs() bool {
	_, err := j.gcFigures()
	return err == nil
}

func (j *realJVM) detach() error {
	if !j.runs() {
		return nil
	}
	_, err := j.jcmd("Stopped recording", "JFR.stop", j.recording)
	return err
}

func (j *realJVM) collect(r *report, now time.Time) error {
	kb, err := j.gcFigures() // first, as in runs
	if err != nil {
		return err
	}
	samples, err := j.dump()
	if err != nil {
		return err
	}
	r.addJVM(j.name, "real", j.flags)
	for method, u := range j.profile.add(samples) {
		r.addMethod(j.name, now, method, u)
	}
	r.addMemory(j.name, now, kb["S0C"]+kb["S1C"]+kb["EC"]+kb["OC"], map[string]int64{
		"eden": kb["EU"], "survivor": kb["S0U"] + kb["S1U"], "old": kb["OU"], "metaspace": kb["MU"],
	})
	return nil
}

// dump returns the samples since the last one that was counted, and perhaps some before it.
func (j *realJVM) dump() ([]sample, error) {
	dir, err := os.MkdirTemp("", "millrace-jfr.")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	file, begin := filepath.Join(dir, "dump.jfr"), j.profile.until.UTC().Format(time.RFC3339)
	if _, err := j.jcmd("Dumped recording", "JFR.dump", j.recording, `filename="`+file+`"`, "begin="+begin); err != nil {
		return nil, err
	}
	printed, err := tool("jfr", "print", "--json", "--stack-depth", "2048", "--events", "jdk.ExecutionSample", file)
	if err != nil {
		return nil, err
	}
	return parseSamples(printed)
}

// gcFigures returns the columns of jstat -gc by name. One that the JVM's collector lacks is 0.
func (j *realJVM) gcFigures() (map[string]int64, error) {
	printed, err := tool("jstat", "-gc", j.pid)
	if err != nil {
		return nil, err
	}
	figures, words := map[string]int64{}, strings.Fields(string(printed))
	for i, name := range words[:len(words)/2] {
		whole, _, _ := strings.Cut(words[len(words)/2+i], ".")
		figures[name], _ = strconv.ParseInt(whole, 10, 64)
	}
	return figures, nil
}

// jcmd needs to be told what success sounds like, since it exits with 0 either way.
func (j *realJVM) jcmd(success string, args ...string) (string, error) {
	printed, err := tool("jcmd", append([]string{j.pid}, args...)...)
	if err == nil && !strings.Contains(string(printed), success) {
		err = fmt.Errorf("jcmd %s: %s", args[0], printed)
	}
	return string(printed), err
}

// tool runs one of the JDK's. The flags make it start sooner, and write numbers with a decimal point.
func tool(name string, args ...string) ([]byte, error) {
	var complaints strings.Builder
	command := exec.Command(name, append([]string{"-J-XX:TieredStopAtLevel=1", "-J-Duser.language=en", "-J-Duser.country=US"}, args...)...)
	command.Stderr = &complaints
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C must not leave a recording half started
	printed, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", name, err, strings.TrimSpace(string(printed)+complaints.String()))
	}
	return printed, nil
}
