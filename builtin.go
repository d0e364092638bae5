// The constraint keeps mage -debug from taking this file for a magefile.
//go:build !mage

// Package plugsmith holds the recipes and patches that are built into the binary.
package plugsmith

import "embed"

// Builtin has the folders recipes/ and patches/.
//
//go:embed recipes patches
var Builtin embed.FS
