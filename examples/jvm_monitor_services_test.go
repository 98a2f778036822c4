//go:build services

package examples_test

import (
	"bufio"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestJVMMonitor(t *testing.T) {
	t.Parallel()
	e := start(t, "jvm-monitor/run", "--days", "32")
	checkSimulatedJVMs(e)
	e.checkDashboard()
	checkShop(e, 64<<20)
	e.finish()
}

func TestJVMMonitorLeavesYourJVMAsItWas(t *testing.T) {
	t.Parallel()
	shop := exec.CommandContext(t.Context(), "java", "-Xmx48m", "-XX:+UseSerialGC", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints",
		"jvm-monitor/Shop.java")
	shop.Cancel = func() error { return shop.Process.Signal(syscall.SIGTERM) }
	out, err := shop.StdoutPipe()
	check(t, err)
	check(t, shop.Start())
	t.Cleanup(func() { _ = shop.Wait() }) // the test's context has ended it
	_, err = bufio.NewReader(out).ReadString('\n')
	check(t, err)

	pid := fmt.Sprint(shop.Process.Pid)
	e := start(t, "jvm-monitor/run", "--days", "1", "--jvm", pid)
	checkShop(e, 48<<20)
	recordings := func() string {
		out, err := exec.Command("jcmd", pid, "JFR.check").Output()
		check(t, err)
		return string(out)
	}
	e.await("the live recording", func() bool { return strings.Contains(recordings(), "millrace") })
	e.finish()
	if left := recordings(); !strings.Contains(left, "No available recordings") {
		t.Errorf("it left %s", left)
	}
}

func TestJVMMonitorSparesOtherPrograms(t *testing.T) {
	t.Parallel()
	other := exec.Command("sleep", "600")
	check(t, other.Start())
	e := start(t, "jvm-monitor/run", "--days", "1", "--jvm", fmt.Sprint(other.Process.Pid))
	if err := e.end(e.serving); err == nil || !strings.Contains(e.printed, "is not a JVM") {
		t.Errorf("the example gave %v", err)
	}
	check(t, other.Process.Kill())
	if err := other.Wait(); !strings.Contains(fmt.Sprint(err), "killed") {
		t.Errorf("the program had ended with %v", err)
	}
}

// checkShop compares the figures of the real JVM with what Shop.java is known to do.
func checkShop(e *example, maxHeapBytes int) {
	if first := e.table("source name ms")[0]; first[0] != "real" || first[1] != "Shop.checkFraud" {
		e.Errorf("most time went to %v", first)
	}
	threads := e.query(`SELECT DISTINCT unnest(threads) FROM method_stats JOIN methods USING (method_id) WHERE name = 'Shop.checkFraud'`)
	if slices.ContainsFunc(threads, func(r []string) bool { return !strings.HasPrefix(r[0], "pool-") }) {
		e.Errorf("checkFraud ran on %v", threads)
	}
	same(e.T, "the real JVM's memory", e.query(fmt.Sprintf(`
		SELECT bool_and(flags @> '{-XX:MaxHeapSize=%[1]d}' AND heap_used_kb BETWEEN 1000 AND heap_size_kb
		                AND heap_size_kb * 1024 <= %[1]d AND pools_kb['metaspace']::int > 1000)::int
		FROM memory JOIN jvms USING (jvm) WHERE source = 'real'`, maxHeapBytes)), [][]string{{"1"}})
}
