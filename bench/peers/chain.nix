# Bare derivations on the host's compiler, so that only Nix's own cost is added.
let
  package = name: tarball: commands: derivation {
    inherit name;
    system = builtins.currentSystem;
    PATH = "/usr/bin:/bin";
    builder = "/bin/sh";
    args = [ "-ec" ". @STEPS@; tar -xf ${tarball} --strip-components=1; ${commands}" ];
  };
  libpciaccess = package "libpciaccess" @PCI@ "build_libpciaccess $out";
in
package "hwloc" @HWLOC@ "@PATCH@; build_hwloc $out ${libpciaccess}; @FINISH@"
