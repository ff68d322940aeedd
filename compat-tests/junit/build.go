// Package junit compiles a Maven project and runs its JUnit 5 tests, or a main class, from Go.
//
// Maven runs only when pom.xml has changed, to fetch the dependencies, and javac only when a source has.
// The results are kept in servers.CacheDir. A project with tests must depend on
// org.junit.platform:junit-platform-console.
//
//	build := junit.MustCompile(t, junit.Project{Dir: "."})
//	build.Test(t, junit.Run{Properties: map[string]string{"rocketmq.namesrv.addr": addr}})
package junit

import (
	"context"
	"crypto/sha256"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rocketlet/rocketlet/compat-tests/servers"
)

// Project names a Maven project. Its sources are src/main/java, src/test/java and the folders that
// build-helper-maven-plugin adds in the profile.
type Project struct {
	Dir     string // holds pom.xml
	Profile string // optional
}

// Build is a compiled project.
type Build struct {
	Classes   string   // the folder of its own classes
	Classpath []string // Classes, its resources and its dependencies
}

// Compile fetches and compiles whatever is not cached. Several processes may call it at once.
func Compile(ctx context.Context, p Project) (*Build, error) {
	dir, err := filepath.Abs(p.Dir)
	if err != nil {
		return nil, err
	}
	p.Dir = dir
	pom, err := os.ReadFile(filepath.Join(dir, "pom.xml"))
	if err != nil {
		return nil, err
	}
	sources, err := p.sources(pom)
	if err != nil {
		return nil, err
	}
	var mavenArgs []string
	if p.Profile != "" {
		mavenArgs = []string{"-P", p.Profile}
	}
	jars, err := servers.Classpath(filepath.Join(dir, "pom.xml"), mavenArgs...)
	if err != nil {
		return nil, err
	}
	classes, err := p.classes(ctx, sources, jars)
	if err != nil {
		return nil, err
	}
	own := []string{classes, filepath.Join(dir, "src", "main", "resources"), filepath.Join(dir, "src", "test", "resources")}
	return &Build{Classes: classes, Classpath: append(own, filepath.SplitList(jars)...)}, nil
}

func (p Project) sources(pom []byte) ([]string, error) {
	var model struct {
		Profiles []struct {
			ID      string   `xml:"id"`
			Sources []string `xml:"build>plugins>plugin>executions>execution>configuration>sources>source"`
		} `xml:"profiles>profile"`
	}
	if err := xml.Unmarshal(pom, &model); err != nil {
		return nil, fmt.Errorf("read pom.xml in %s: %w", p.Dir, err)
	}
	roots, known := []string{"src/main/java", "src/test/java"}, p.Profile == ""
	for _, profile := range model.Profiles {
		if profile.ID == p.Profile {
			roots, known = append(roots, profile.Sources...), true
		}
	}
	if !known {
		return nil, fmt.Errorf("pom.xml in %s has no profile %q", p.Dir, p.Profile)
	}
	var files []string
	for _, root := range roots {
		err := fs.WalkDir(os.DirFS(p.Dir), root, func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".java") {
				files = append(files, path)
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, nil
}

// classes returns a folder that is named for everything javac read, so it is either current or absent.
func (p Project) classes(ctx context.Context, sources []string, jars string) (string, error) {
	inputs := fmt.Appendf(nil, "%q%q", jars, sources)
	for _, source := range sources {
		text, err := os.ReadFile(filepath.Join(p.Dir, source))
		if err != nil {
			return "", err
		}
		inputs = append(inputs, text...)
	}
	name := fmt.Sprintf("classes-%.8x", sha256.Sum256([]byte(p.Dir+"\x00"+p.Profile)))
	cache := filepath.Join(servers.CacheDir(), name)
	classes := filepath.Join(cache, fmt.Sprintf("%.8x", sha256.Sum256(inputs)))
	return classes, servers.WithLock(name, func() error {
		if _, err := os.Stat(classes); err == nil {
			return nil
		}
		if err := os.RemoveAll(cache); err != nil {
			return err
		}
		unfinished := filepath.Join(cache, "unfinished")
		args := []string{"-encoding", "UTF-8", "-proc:none", "-parameters", "-nowarn", "-d", unfinished, "-cp", jars}
		for _, flag := range servers.LightJVM.Flags() {
			args = append(args, "-J"+flag)
		}
		javac := exec.CommandContext(ctx, "javac", slices.Concat(args, sources)...)
		javac.Dir = p.Dir
		if output, err := javac.CombinedOutput(); err != nil {
			return fmt.Errorf("compile %s (profile %q): %w\n%s", p.Dir, p.Profile, err, output)
		}
		return os.Rename(unfinished, classes)
	})
}
