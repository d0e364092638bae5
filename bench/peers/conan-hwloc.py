from conan import ConanFile
from conan.tools.files import check_sha256, unzip


class Hwloc(ConanFile):
    name = "hwloc"
    version = "2.12.0"
    package_type = "static-library"
    settings = "os", "arch", "compiler"
    requires = "libpciaccess/0.17"

    def build(self):
        check_sha256(self, "@HWLOC@", "@HWLOC_SHA256@")
        unzip(self, "@HWLOC@", strip_root=True, keep_permissions=True)

    def package(self):
        below = self.dependencies["libpciaccess"].package_folder
        self.run(f"set -e; . @STEPS@; @PATCH@; build_hwloc {self.package_folder} {below}; @FINISH@")
