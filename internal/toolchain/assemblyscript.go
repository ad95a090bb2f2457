package toolchain

import (
	"context"
	"os/exec"
	"path/filepath"
)

const asc = "node_modules/assemblyscript/bin/asc.js"

func (b build) compileAssemblyScript(ctx context.Context) error {
	remedy := "run npm install assemblyscript @assemblyscript/wasi-shim in " + b.dir
	if project := nearestWith(b.dir, "package.json"); project != "" {
		remedy = "run npm install in " + project
	}
	if _, err := exec.LookPath("node"); err != nil {
		return notInstalled("Node.js", "install it, and "+remedy)
	}
	project := nearestWith(b.dir, asc)
	if project == "" {
		return &MissingError{"the AssemblyScript compiler, asc, is not installed", remedy}
	}
	sources := []string{b.dir}
	if project != b.dir {
		sources = append(sources, filepath.Join(project, "node_modules"))
	}
	// The compiler is among the sources, so its version needs no other mention.
	command := []string{"node", filepath.Join(project, asc), "-O3", "--outFile", b.module}
	return b.runIfChanged(ctx, command, "", folderFingerprint(sources...))
}

// nearestWith returns the first of dir and the folders above it that has file, or "".
func nearestWith(dir, file string) string {
	for ; !exists(filepath.Join(dir, file)); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
	return dir
}
