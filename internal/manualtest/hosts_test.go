//go:build unix

package manualtest

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	// serverAddress is how pages name the server. The port says which of its listeners they mean.
	serverAddress = regexp.MustCompile(`\b(?:127\.0\.0\.1|localhost|db\.example):(5544|8544)\b`)
	brokerURL     = regexp.MustCompile(`kafka://[^'"\s]+`)

	urlHost     = regexp.MustCompile(`\b([a-z][a-z0-9+]*)://(?:[^@/\s'"]*@)?([^/?\s'"]*)`)
	bareAddress = regexp.MustCompile(`(?:^|=)([\w.-]*:\d{2,5})(?:$|/)`)
	// otherServices name hosts with or without a scheme or a port.
	otherServices = regexp.MustCompile(`(?i)^(--|MILLRACE_)(etcd|kafka|store|peer|advertise)(=|$)|^PGHOST`)
)

// checkURLs refuses text with a URL that would be contacted as it is written.
func checkURLs(text string) error {
	for _, match := range urlHost.FindAllStringSubmatch(text, -1) {
		if scheme, host := match[1], match[2]; scheme != "s3" && scheme != "kafka" && serverAddress.FindString(host) != host || host == "" {
			return fmt.Errorf("%s is no host of the test's", match[0])
		}
	}
	return nil
}

// checkArguments refuses what could lead a program to another host, or out of the page's folder.
func checkArguments(args []string) error {
	for _, arg := range args {
		address := bareAddress.FindStringSubmatch(arg)
		if otherServices.MatchString(arg) || address != nil && serverAddress.FindString(address[1]) != address[1] {
			return fmt.Errorf("%s names no host of the test's", arg)
		}
		if _, value, _ := strings.Cut(arg, "="); isOutside(arg) || isOutside(value) {
			return fmt.Errorf("%s lies outside the page's folder", arg)
		}
	}
	return nil
}

func isOutside(path string) bool {
	return path != "/dev/null" && (strings.HasPrefix(path, "/") || strings.HasPrefix(path, ".."))
}
