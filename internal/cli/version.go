package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/alecthomas/kong"
)

// version is set by the linker in a release. Otherwise the go command knows the module's.
var version string

type versionFlag bool

// BeforeReset runs before kong asks for a command.
func (versionFlag) BeforeReset(parser *kong.Kong) error {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		version = info.Main.Version
	}
	fmt.Printf("plugsmith %s %s/%s\n", version, runtime.GOOS, runtime.GOARCH)
	parser.Exit(0)
	return nil
}
