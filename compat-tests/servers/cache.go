package servers

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gofrs/flock"
)

// RepoRoot is the folder of the clone that this package was compiled in.
func RepoRoot() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// CacheDir is a git-ignored folder for what the suites build and resolve.
func CacheDir() string { return filepath.Join(RepoRoot(), ".cache", "compat-tests") }

// WithLock runs work while no other process or goroutine of this clone holds the lock of that name.
// CacheDir exists by then.
func WithLock(name string, work func() error) error {
	if err := os.MkdirAll(CacheDir(), 0o755); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(CacheDir(), name+".lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	return work()
}

// Classpath has Maven fetch a pom's dependencies and returns them as a Java classpath.
// mavenArgs are passed on, such as -Dclient.version=4.9.8. The answer is cached by the pom's text and the arguments.
func Classpath(pom string, mavenArgs ...string) (string, error) {
	text, err := os.ReadFile(pom)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(append(text, strings.Join(mavenArgs, "\x00")...))
	cached := filepath.Join(CacheDir(), fmt.Sprintf("%x.classpath", sum[:8]))
	if classpath, err := readClasspath(cached); err == nil {
		return classpath, nil
	}
	// One lock for all poms: Maven does not guard its local repository against a second Maven.
	err = WithLock("maven", func() error {
		if _, err := readClasspath(cached); err == nil {
			return nil
		}
		args := append([]string{"-B", "-q", "-f", pom, "-Dmdep.outputFile=" + cached + ".new"}, mavenArgs...)
		maven := exec.Command("mvn", append(args, "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath")...)
		maven.Env = append(os.Environ(), "MAVEN_OPTS="+strings.Join(LightJVM.Flags(), " ")+" "+os.Getenv("MAVEN_OPTS"))
		if output, err := maven.CombinedOutput(); err != nil {
			return fmt.Errorf("resolve %s: %w\n%s", pom, err, output)
		}
		return os.Rename(cached+".new", cached)
	})
	if err != nil {
		return "", err
	}
	return readClasspath(cached)
}

// readClasspath fails if a jar has gone since the file was written.
func readClasspath(path string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	for _, jar := range filepath.SplitList(string(text)) {
		if _, err := os.Stat(jar); err != nil {
			return "", err
		}
	}
	return string(text), nil
}
