package gin

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/plugsmith/plugsmith/internal/loader"
)

// GDRCopy says what is missing of the library and driver that aws-ofi-nccl's GIN opens at run time, or returns "".
func GDRCopy(resolver *loader.Resolver, plugin, devDir string) string {
	var missing []string
	if found := resolver.Search("libgdrapi.so", plugin); found != nil {
		var major, minor int
		real, _ := filepath.EvalSymlinks(found[0])
		if _, err := fmt.Sscanf(filepath.Base(real), "libgdrapi.so.%d.%d", &major, &minor); err == nil && major*100+minor < 205 {
			missing = append(missing, real+" is older than GDRCopy 2.5")
		}
	} else if versioned := resolver.Search("libgdrapi.so.2", plugin); versioned != nil {
		missing = append(missing, "the plugin opens libgdrapi.so, and there is only "+versioned[0])
	} else {
		missing = append(missing, "libgdrapi.so is not on the loader's path")
	}
	if device := filepath.Join(devDir, "gdrdrv"); !exists(device) {
		missing = append(missing, device+" is missing")
	}
	return strings.Join(missing, ", and ")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
