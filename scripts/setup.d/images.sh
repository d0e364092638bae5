# shellcheck shell=bash
# What the tests of export, module files and the examples need.

# unpack_debs NAME PACKAGE... puts the files of Debian packages in .tools/NAME, without installing them.
unpack_debs() (
  target=$PWD/.tools/$1
  shift
  [[ ! -e $target ]] || exit 0
  work=$(mktemp -d "$target.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  cd "$work" || exit
  apt-get -qq -o APT::Sandbox::User= download "$@"
  for deb in *.deb; do dpkg-deb --extract "$deb" root; done
  mv root "$target"
)

if command -v apt-get >/dev/null; then
  unpack_debs environment-modules environment-modules
  if [[ ! -e .tools/debian-root ]]; then
    # A shell, the basic tools and their libraries: no compiler, and nothing that a plugin might lean on by accident.
    mapfile -t libraries < <(apt-cache depends --recurse --important coreutils | grep '^lib')
    unpack_debs debian-root base-files dash coreutils "${libraries[@]}"
  fi
fi

if [[ ! -x .tools/actionlint/bin/actionlint ]]; then
  if command -v micromamba >/dev/null; then
    micromamba create -q -y --no-deps -p "$PWD/.tools/actionlint" -c conda-forge actionlint=1.7.12
  else
    echo "no micromamba here, so the GitHub Actions example will not be linted" >&2
  fi
fi

if [[ ! -x .tools/dockerfile-utils/node_modules/.bin/dockerfile-utils ]]; then
  if command -v npm >/dev/null; then
    npm install --silent --no-audit --no-fund --ignore-scripts --prefix .tools/dockerfile-utils dockerfile-utils@0.16.3
  else
    echo "no npm here, so the Dockerfile example will not be linted" >&2
  fi
fi
