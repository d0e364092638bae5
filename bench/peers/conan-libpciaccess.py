from conan import ConanFile
from conan.tools.files import check_sha256, unzip


class Libpciaccess(ConanFile):
    name = "libpciaccess"
    version = "0.17"
    package_type = "static-library"
    settings = "os", "arch", "compiler"

    def build(self):
        check_sha256(self, "@PCI@", "@PCI_SHA256@")
        unzip(self, "@PCI@", strip_root=True, keep_permissions=True)

    def package(self):
        self.run(f"set -e; . @STEPS@; build_libpciaccess {self.package_folder}")
