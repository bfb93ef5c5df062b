#!/bin/sh
# Installs the peers that the benchmarks compare with. None is a dependency of the package.
#   PYTHON       the interpreter to install into, 3.12 to 3.14, as nutpie needs (default: python)
#   BENCH_BUILD  where CmdStan and its programs go (default: build/ in the repository)
set -eu

python=${PYTHON:-python}
build=${BENCH_BUILD:-$(cd "$(dirname "$0")/.." && pwd)/build}

if ! "$python" -c 'import sys; sys.exit(not (3, 12) <= sys.version_info < (3, 15))'; then
    echo "The peers need Python 3.12 to 3.14. Set PYTHON to such an interpreter." >&2
    exit 1
fi

if [ ! -x "$build/cmdstan/bin/cmdstan/bin/stanc" ]; then
    if ! command -v micromamba >/dev/null; then
        echo "CmdStan is installed with micromamba. Put micromamba on PATH and run this again." >&2
        exit 1
    fi
    mkdir -p "$build"
    micromamba create -y -q -p "$(cd "$build" && pwd)/cmdstan" \
        --override-channels -c conda-forge cmdstan
fi

set -- "cmdstanpy>=2" numpyro nutpie pgmpy "pyvinecopulib>=1.0" threadpoolctl
if command -v uv >/dev/null; then
    uv pip install -q --python "$(command -v "$python")" "$@"
else
    "$python" -m pip install -q "$@"
fi
